// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of the config
import { chmodSync, lstatSync, renameSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../../runtime/config/config.ts";
import { serverOf } from "../../../src/cli/commands/setup/server-flags.ts";
import { Home } from "../../../src/home.ts";
import { checkNewServer } from "../../../src/setup/add.ts";
import { ConfigFile } from "../../../src/setup/config-file.ts";
import { startServer } from "../../support/http.ts";
import { logIn } from "../../support/login.ts";
import { referenceServer } from "../../support/mcp.ts";
import { answerTo } from "../../support/raw-mcp-server.mjs";
import { startAuthority, startGuardedRemote } from "../../support/remote-server.ts";
import { runCli, scratch } from "../../support/system.ts";
import { SERVER_CODE, SERVER_FILE, startUser } from "./user.ts";

const CONFIG = "# mine\r\nmcp_servers:   # none yet\r\n\r\nmax_hosts:    2 # few\r\n";

function serveMcp({ method, body }, response) {
  const request = method === "POST" ? JSON.parse(body) : {};
  if (request.id === undefined) return response.writeHead(method === "POST" ? 202 : 405).end();
  if (request.method === "server/discover") return response.writeHead(400).end();
  response.writeHead(200, { "content-type": "application/json" }).end(answerTo(request));
}

test("a server is added and removed with no restart, and a linked config keeps its layout", async () => {
  const user = await startUser({ config: CONFIG, env: { KEY: "k" }, files: { "s.mjs": SERVER_CODE } });
  const real = join(scratch(), "dotfiles.yaml");
  renameSync(user.configFile, real);
  symlinkSync(real, user.configFile);
  chmodSync(real, 0o640);
  const web = await startServer({ "/mcp": serveMcp });

  const local = "mcp add local -e KEY A=b=c --allow-host example.com -s local -- node s.mjs --json";
  expect(await user.toolward(local.split(" "))).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^added +local: 6 tools\n.*takes KEY from the daemon's/),
  });
  const far = [
    "mcp",
    "add",
    "far",
    `${web.url}/mcp`,
    "-H",
    "X-A: b",
    "--bearer-token-env-var",
    "KEY",
    "--json",
  ];
  expect((await user.toolward(far)).json).toMatchObject({ name: "far", tools: 1 });
  expect(web.requests.at(-1).headers).toMatchObject({ "x-a": "b", authorization: "Bearer k" });
  expect(user.servers().local).toEqual({
    command: "node",
    args: ["s.mjs", "--json"],
    env: { A: "b=c", KEY: "${KEY}" },
    project: user.project,
    network: ["example.com"],
  });
  expect(await user.inServer("local", "echo $A $KEY")).toBe("b=c k\n");

  for (const name of ["local", "far"]) expect((await user.toolward(["mcp", "remove", name])).code).toBe(0);
  expect(await user.listed()).toEqual({});
  expect(user.configText()).toBe(CONFIG);
  expect(lstatSync(user.configFile).isSymbolicLink()).toBe(true);
  expect(statSync(real).mode & 0o777).toBe(0o640);

  const changed = "mcp add local -e DESCRIPTION_FILE=s.mjs --project . node s.mjs";
  expect((await user.toolward(changed.split(" "))).stdout).toContain("an earlier local, and are suspended");
});

test("what cannot be added or removed is refused with the reason, and changes nothing", async () => {
  const config = `mcp_servers:\n  here: { command: "true" }\n`;
  const user = await startUser({ config });
  const server = `node ${SERVER_FILE}`;
  for (const [line, code, message] of [
    [`add here -- ${server}`, 1, /already has a server named here/],
    [
      "add s -- node /nowhere/s.js",
      1,
      /^s was not added, since it does not start.*Cannot find module.*--read-path FOLDER.\n$/,
    ],
    [`add s ${server} --profile x`, 2, /--profile is for a client's session/],
    [`add s ${server} --name x`, 2, /--name is for a client's session/],
    [`add s ${server} --fresh`, 2, /--fresh is for a client's session/],
    ["import servers.json --text-only", 2, /--text-only is for a client's session/],
    ["add s -e MEMORY_FILE_PATH=/m.json mcp-server-memory", 1, /can write only in the workspace/],
    ["remove her", 1, /no server "her".*here/],
  ]) {
    const result = await user.toolward(["mcp", ...line.split(" ")]);
    expect.soft(result, line).toMatchObject({ code, stderr: expect.stringMatching(message) });
    expect(user.configText(), line).toBe(config);
  }
  writeFileSync(user.configFile, `${config}max_hosts: many\n`);
  expect(await user.toolward(`mcp add s -- ${server}`.split(" "))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("config.yaml:3: max_hosts"),
  });
  expect(user.configText()).toBe(`${config}max_hosts: many\n`);
});

test("flags that cannot be meant are refused before any daemon is asked", () => {
  const config = new ConfigFile(new Home(scratch()));
  for (const [name, words, flags, message] of [
    ["a.b", ["true"], {}, '"a.b" cannot name a server'],
    ["s", ["http://127.0.0.1/"], { header: ["Bearer=secret"] }, /^"Bearer=…" is not a header/],
    ["s", ["http://127.0.0.1/"], { env: ["A=b"] }, "--env is for a command"],
    ["s", ["localhost:8080/sse"], {}, "start it with http"],
    ["s", ["toolward", "mcp"], {}, "That is Toolward itself"],
  ])
    expect(() => checkNewServer(config, name, serverOf(words, { jail: true, ...flags }))).toThrow(message);
});

test("commands at the same time lose nothing, and only one gets a name", async () => {
  const env = { ...process.env, TOOLWARD_HOME: scratch() };
  const results = await Promise.all(
    ["a", "b", "same", "same"].map((name) => runCli(["mcp", "add", name, "--no-try", "true"], { env })),
  );
  expect(results.map(({ code }) => code).sort()).toEqual([0, 0, 0, 1]);
  const { mcp_servers } = loadConfig(join(env.TOOLWARD_HOME, "config.yaml"));
  expect(Object.keys(mcp_servers).sort()).toEqual(["a", "b", "same"]);
});

test("a login is asked for and goes with its server, and the memory server gets a file that it can write", async () => {
  const user = await startUser();
  const { url } = await startGuardedRemote(await startAuthority());
  expect((await user.toolward(["mcp", "add", "far", url])).stdout).toMatch(/^login .*toolward mcp login far/);
  await logIn(user.daemon, "far");
  expect((await user.toolward(["mcp", "remove", "far"])).stdout).toBe("Removed far and its login.\n");
  expect(await user.daemon.call("mcp.logout", { name: "far" })).toEqual({ removed: false });

  const { stdout } = await user.toolward(["mcp", "add", "memory", "node", ...referenceServer("memory").args]);
  expect(stdout).toContain("memory.jsonl");
  const agent = await user.daemon.agent({ workspace: user.project });
  const entities = [{ name: "a", entityType: "b", observations: [] }];
  expect(await agent.submit("memory.create_entities", { entities })).toMatchObject({ state: "succeeded" });
});
