// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of the files
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { spawn } from "@lydell/node-pty";
import { parse as parseToml } from "smol-toml";
import { expect, onTestFinished, test, vi } from "vitest";
import { CLIENT_SETUPS } from "../../../src/setup/init/clients.ts";
import { setupChanges } from "../../../src/setup/init/setup-changes.ts";
import { documentedSetup } from "../../clients/documented-setup.ts";
import { CLI_ARGS, scratch, writeFiles } from "../../support/system.ts";
import { NO_CLIENT_HOMES, SERVER_CODE, SERVER_FILE, startUser, WORKS } from "./user.ts";

const json = JSON.stringify;
const read = (...path) => readFileSync(join(...path), "utf8");

test.each(Object.entries(CLIENT_SETUPS))("init %s writes what the manual shows", (_, client) => {
  const [HOME, project, PATH] = [scratch(), scratch(), scratch({ toolward: "" })];
  for (const variable of Object.entries({ ...NO_CLIENT_HOMES, HOME, PATH })) vi.stubEnv(...variable);
  onTestFinished(() => vi.unstubAllEnvs());
  const written = setupChanges(client, project, {}).map(({ file, edit }) => [
    file.replace(HOME, "~").replace(`${project}/`, ""),
    edit(""),
  ]);
  const { files, command } = documentedSetup(client.title);
  expect(Object.fromEntries(written)).toEqual(files);
  expect(client.command).toBe(command?.replace(/ \\\n +/g, " "));
});

/** Runs the command at a terminal, and gives these answers. */
function atTerminal(user, args, answers) {
  const terminal = spawn(process.execPath, [...CLI_ARGS, ...args], { cwd: user.project, env: user.shell });
  let [output, answered] = ["", 0];
  terminal.onData((text) => {
    output += text;
    if (output.split("[y/N]").length - 1 > answered) terminal.write(`${answers[answered++]}\r`);
  });
  return new Promise((resolve) => terminal.onExit(() => resolve(output)));
}

test("init asks first, and moves only the servers that start", async () => {
  const before = `{
    // ours
    "mcpServers": {
        "good": { "command": "node", "args": ["s.mjs"] },
        "bad":  { "command": "node", "args": ["none.mjs"] } // not built
    }
}`;
  const user = await startUser({ files: { ".mcp.json": before, "s.mjs": SERVER_CODE } });
  const state = (local) => ({
    mcpServers: { everywhere: WORKS },
    projects: { [user.project]: { mcpServers: local }, [user.home]: { mcpServers: { other: WORKS } } },
  });
  writeFiles(user.home, { ".claude.json": json(state({ local: WORKS }), null, 2) });
  const now = () => read(user.project, ".mcp.json");

  const unasked = await user.toolward(["init", "claude"]);
  expect(unasked.code).toBe(1);
  expect(unasked).toMatchObject({
    stdout: expect.stringContaining('+        "toolward": {'),
    stderr: expect.stringMatching(/add --yes.\nNothing was changed/),
  });
  expect(await user.toolward(["init", "claude", "--yes", "--profile", "autp"])).toMatchObject({
    stderr: expect.stringContaining("autp"),
  });
  expect(now()).toBe(before);

  await atTerminal(user, ["init", "claude", "--max-cost", "2", "--allow-host", "@npm"], ["y", ""]);
  const [gate] = / {8}"toolward": \{\n.*?\n {8}\},\n/s.exec(now());
  expect(gate).toContain('"mcp", "--profile", "auto", "--max-cost", "2", "--allow-host", "@npm"]');
  expect(now().replace(gate, "")).toBe(before);
  expect(await user.listed()).toEqual({});

  const { stdout } = await user.toolward(["init", "claude", "--yes"]);
  expect(stdout).toMatch(/^moved +local.*^moved +good.*^stays +bad.*^copied +everywhere/ms);
  expect(stdout).toMatch(/claude -p .*\n.*Bash.*outside the gate.*toolward wrap/);
  expect(await user.listed()).toEqual({ local: 6, good: 6, everywhere: 6 });
  expect(now()).toBe(before.replace(/ +"good".*\n/, gate));
  expect(JSON.parse(read(user.home, ".claude.json"))).toEqual(state({}));

  const all = () => [now(), read(user.home, ".claude.json"), user.configText()];
  const settled = all();
  expect((await user.toolward(["init", "claude", "--yes"])).stdout).toContain("already set up");
  expect(all()).toEqual(settled);
});

test("a server stays in Codex's file until it runs behind the gate, and its variables follow it", async () => {
  const server = (name, more = "") =>
    `\n[mcp_servers.${name}]\ncommand = "node"\nargs = [${json(SERVER_FILE)}]\n${more}`;
  const kept = "# mine\nmodel  = 'x'\nsandbox_mode = 'workspace-write' # loose\n\n[features]\nmine = true\n";
  // The config has the same server under this name, with a setting that keeps it from starting.
  const config = { mcp_servers: { stuck: { ...WORKS, cwd: "${NOT_SET}" } } };
  const user = await startUser({ config, env: { TOKEN: "t" }, files: { "s.mjs": SERVER_CODE } });
  writeFiles(user.home, {
    ".codex/config.toml":
      kept +
      server("keyed", 'env_vars = ["TOKEN"]\n') +
      server("stuck") +
      server("here").replace(SERVER_FILE, "s.mjs"),
  });
  const now = () => read(user.home, ".codex/config.toml");

  if (process.getuid() !== 0) {
    chmodSync(user.configFile, 0o400);
    expect((await user.toolward(["init", "codex", "--yes"])).stderr).toContain(
      "config.yaml cannot be written",
    );
    expect(now()).toContain(server("keyed"));
    chmodSync(user.configFile, 0o600);
  }
  expect((await user.toolward(["init", "codex", "--yes"])).stdout).toMatch(
    /^moved +keyed.*^stays +stuck.*^copied +here/ms,
  );
  expect(now()).toMatch(
    /^# mine\nmodel {2}= 'x'\nsandbox_mode = "read-only" # loose\n.*mine = true\nshell_tool/s,
  );
  const { mcp_servers } = parseToml(now());
  expect(Object.keys(mcp_servers)).toEqual(["stuck", "here", "toolward"]);
  expect(mcp_servers.toolward.env_vars).toEqual(["TOOLWARD_HOME", "XDG_STATE_HOME", "TOKEN"]);
  expect(await user.inServer("keyed", "printenv TOKEN")).toBe("t\n");
});
