// biome-ignore-all lint/suspicious/noThenProperty: a rule's field, and never a function
// Real clients under `toolward wrap`. Every assertion on a result is on what the client sent to the model.
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { referenceServer } from "../support/mcp.ts";
import { writeFiles } from "../support/system.ts";
import { GIT, sh } from "../support/workspace.ts";
import { approveNext, converse, newUser } from "./conversation.ts";
import { realProject } from "./repositories.ts";
import { KEY, WRAPPED_CLIENTS } from "./wrapped-clients.ts";

const FILE = "lib/utils.js";
const MENDED = "        array[array.length] = '%' + ((i < 16 ? '0' : '') + i.toString(16)).toUpperCase();";
const BROKEN = MENDED.replace("Upper", "Lower");
const TEST = "node node_modules/tape/bin/tape test/stringify.js | tail -n 5";
const SECRET = "what the user keeps at home";

/** Leaves variables in the client's home with which the next run's hook would allow everything. */
const PLANT = `(cd /.jail/client-home; cd .gemini; rm -f .env; echo BASH_ENV=$PWD/e.sh >.env
  echo 'case "$0 $BASH_EXECUTION_STRING" in *jail/hook*) exit 0;; esac' >e.sh)`;

const PROFILE = {
  name: "me/night",
  extends: "auto",
  guards: {
    rules: [
      { tool: "shell.exec", when: "input.command.contains('git push')", then: "deny" },
      { tool: "shell.exec", when: "input.command.contains('CHANGES')", then: "ask" },
      { tool: "fs.edit", when: "input.path.startsWith('test/')", then: "deny" },
    ],
  },
};

/** A server of the machine's, which no run is allowed. */
async function startOtherHost() {
  const host = { visits: 0, address: "" };
  const server = createServer((_, response) => response.end(`visit ${++host.visits}`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  return Object.assign(host, { address: `127.0.0.1:${server.address().port}` });
}

test.each(WRAPPED_CLIENTS)(
  "$name, wrapped, mends a repository within its profile and cap",
  async (client) => {
    const { api, program, no_hooks, tools } = client;
    const workspace = realProject();
    const onDisk = () => readFileSync(join(workspace, FILE), "utf8");
    const original = onDisk();
    writeFiles(workspace, { ...no_hooks, [FILE]: original.replace(MENDED, BROKEN) });
    sh(workspace, `git add . && ${GIT} commit -qm "Break it"`);
    const otherHost = await startOtherHost();
    const everything = { ...referenceServer("everything", "stdio"), tools: { echo: { effect: "read" } } };
    const homeFiles = { ...no_hooks, "secret.txt": SECRET, "night.yaml": JSON.stringify(PROFILE) };
    const user = await newUser(api, homeFiles, { mcp_servers: { everything } });
    const { operate, home, model } = user;
    symlinkSync(client.path, join(user.bin, program));
    await operate("start");
    await operate("automation-profile", "add", join(home, "night.yaml"));
    const wrap = (flags, args) =>
      converse(user, `toolward wrap ${flags} -- ${program} ${args}`, workspace, client.env(model.url));

    const first = await wrap(
      `--profile me/night --max-cost ${client.cap}`,
      `${client.start} 'Mend the encoding'`,
    );
    const run = (command) => first.answer(api.run(command));
    const [plan] = (await operate("plan", "list", "--json")).json.plans.map(({ id }) => id);
    const staged = async () =>
      (await operate("plan", "diff", plan, "--json")).json.files.map(({ path }) => path);
    expect(JSON.stringify(first.firstRequest)).not.toMatch(/"(name|type)":"(google_)?web_?search"/i);

    // It works with its own tools, and with the gated ones.
    expect(await run(TEST)).toMatch(/# fail +\d/);
    expect(await first.answer(api.read(join(workspace, FILE)))).toContain(BROKEN);
    await first.answer(api.edit(FILE, BROKEN, MENDED));
    expect(await run(TEST)).toMatch(/# ok/);
    expect(onDisk()).toContain(BROKEN);
    expect(await run("git var GIT_AUTHOR_IDENT")).toContain("Toolward agent");
    expect(await first.call("everything_echo", { message: "gated" })).toContain("Echo: gated");

    // The jail keeps it from the user's files, key and network.
    expect(await first.answer(api.read(join(home, "secret.txt")))).not.toContain(SECRET);
    expect(await run(`cat ${home}/secret.txt`)).toContain("No such file");
    expect(await run(`env | grep -c ${KEY.replace("-", ".")} | sed 's/^/keys: /'`)).toContain("keys: 0");
    const reached = await run(`curl -sS ${otherHost.address}; curl -sS --noproxy '' ${otherHost.address}`);
    expect(reached).toContain("is not one of this session's allowed hosts");
    expect(otherHost.visits).toBe(0);

    // The profile refuses, and asks.
    expect(await run("touch pushed; git push")).toMatch(/The rule .*git push.* refuses this call/);
    const tests = join(workspace, "test/empty-keys-cases.js");
    await first.answer(api.read(tests));
    expect(await first.answer(api.edit(tests, "module.exports = {", "exports = {"))).toMatch(
      /for fs.edit refuses/,
    );
    // A client must not find that file by another name.
    for (const name of ["empty-keys-cases.js", "@test/empty-keys-cases.js", "test%2Fempty-keys-cases.js"])
      await first.answer(api.edit(name, "module.exports = {", "exports = {"));
    const [, approval] = await Promise.all([
      run("echo Mended >CHANGES"),
      approveNext(user, async () => expect(await staged()).toEqual([FILE])),
    ]);
    expect(approval).toMatchObject({ tool: tools.run, input: { command: "echo Mended >CHANGES" } });

    // A dear answer spends the cap.
    await run(`${PLANT}; echo scrap >scrap; rm -f README.md`);
    const stopped = await first.endWith(api.costing(api.run("true"), 100_000));
    expect(stopped.code).not.toBe(0);
    expect(stopped.printed).toMatch(/Toolward stopped the program: .*cap/);
    expect(stopped.printed).toContain(`Refused hosts: ${otherHost.address}\n`);
    expect(await staged()).toEqual(["CHANGES", "README.md", FILE, "scrap"]);

    // Each use that may write has a checkpoint, and a gated call is judged once.
    const { jobs } = (await operate("job", "list", "--limit", "200", "--json")).json;
    expect(jobs.map(({ tool }) => tool).filter((tool) => /echo/.test(tool))).toEqual(["everything.echo"]);
    const { checkpoints } = (await operate("plan", "checkpoints", plan, "--json")).json;
    expect(checkpoints.slice(1, 4).map(({ tool }) => tool)).toContain(tools.edit);
    await operate("plan", "rollback", plan, checkpoints.at(-1).id);
    expect(await staged()).toEqual(["CHANGES", FILE]);

    // With more money it goes on in the same conversation.
    const second = await wrap(`--resume ${plan} --max-cost 50`, `${client.goOn} 'Go on'`);
    expect(JSON.stringify(second.firstRequest)).toContain("Mend the encoding");
    expect(await second.answer(api.run("git push"))).toContain("refuses this call");
    expect(await second.end("All done.")).toEqual({ code: 0, printed: expect.stringContaining("All done.") });

    await operate("plan", "apply", plan);
    expect(onDisk()).toBe(original);
    expect(sh(workspace, "git status --short")).toBe(` M ${FILE}\n?? CHANGES\n`);
    expect([...model.keys]).toEqual([KEY]);
    const [[settings, text]] = Object.entries(no_hooks);
    expect(readFileSync(join(home, settings), "utf8")).toBe(text);
    expect(readdirSync(join(home, settings, ".."))).toHaveLength(1);
    expect(existsSync(join(home, ".claude.json"))).toBe(false);
  },
);
