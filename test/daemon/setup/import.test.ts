// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of the files
import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch, writeFiles } from "../../support/system.ts";
import { SERVER_CODE, SERVER_FILE, startUser, WORKS } from "./user.ts";

const reasons = ({ skipped }) => Object.fromEntries(skipped.map(({ name, reason }) => [name, reason]));
const json = JSON.stringify;

test("a project's servers start for that project, and one that cannot start is not added", async () => {
  const mcpServers = {
    "my server": { command: "node", args: ["./mcp/s.mjs"], env: { LEVEL: "${UNSET_LEVEL:-info}", PORT: 1 } },
    script: { type: "stdio", command: "./mcp/run" },
    missing: { command: "node", args: ["./mcp/none.mjs"] },
    keyed: { ...WORKS, env: { TOKEN: "${TOKEN}" } },
    toolward: { command: "toolward", args: ["mcp"] },
  };
  const user = await startUser({
    config: "# mine\nmax_hosts: 2 # few\n",
    files: {
      ".mcp.json": `\ufeff{\r\n // a comment\r\n "mcpServers": ${json(mcpServers)},\r\n}`,
      "broken.json": '{\n "mcpServers": {\n  "a" {}\n }\n}',
      "mcp/s.mjs": SERVER_CODE,
      "mcp/run": `#!/bin/sh\nexec '${process.execPath}' mcp/s.mjs\n`,
    },
  });
  chmodSync(join(user.project, "mcp/run"), 0o755);
  const run = (...more) => user.toolward(["mcp", "import", ".mcp.json", ...more], { TOKEN: "a${b}c" });

  expect((await run("--dry-run")).stdout).toMatch(/^\+ {2}missing:\n.*^untried +missing/ms);
  expect(user.servers()).toBeUndefined();

  const first = (await run("--json")).json;
  expect(first.added).toEqual(["my-server", "script"]);
  expect(reasons(first)).toEqual({
    missing: expect.stringMatching(/does not start.*none\.mjs/s),
    keyed: expect.stringContaining("This shell has TOKEN: add --copy-env"),
    toolward: "it is Toolward itself",
  });
  expect(await user.inServer("my-server", "echo $LEVEL $PORT")).toBe("info 1\n");
  const elsewhere = await user.daemon.agent({ workspace: scratch() });
  const refusal = await elsewhere.submit("script.whoami").then(
    ({ error }) => error,
    (error) => error,
  );
  expect(refusal.message).toContain("script.whoami");

  const second = (await run("--json", "--copy-env")).json;
  expect(second.added).toEqual(["keyed"]);
  expect(reasons(second).script).toBe("the config already has it, as script");
  expect(await user.inServer("keyed", "printenv TOKEN")).toBe("a${b}c\n");
  expect(user.configText()).toMatch(/^# mine\nmax_hosts: 2 # few\nmcp_servers:\n/);
  expect(await user.toolward(["mcp", "import", "broken.json"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("broken.json:3:"),
  });
});

test("a tool that its client excludes cannot be called, and one that it asks about waits", async () => {
  const user = await startUser({ files: { ".env": "FROM_FILE=yes\n" } });
  writeFiles(user.project, {
    ".mcp.json": json({ mcpServers: { claude: WORKS } }),
    ".claude/settings.json": json({
      permissions: { deny: ["mcp__claude__sh", "mcp__claude__odd_name_1"], ask: ["mcp__claude__whoami"] },
    }),
    ".vscode/mcp.json": json({ servers: { code: { ...WORKS, envFile: "${workspaceFolder}/.env" } } }),
  });
  writeFiles(user.home, {
    ".codex/config.toml": `[mcp_servers.codex]\ncommand = "node"\nargs = [${json(SERVER_FILE)}]
      env = { TEXT = "\${HOME}" }\nenabled_tools = ["sh", "crash"]\ndisabled_tools = ["crash,none"]\n`,
  });
  for (const file of [".mcp.json", ".vscode/mcp.json"]) await user.toolward(["mcp", "import", file]);
  const codex = await user.toolward(["mcp", "import", join(user.home, ".codex/config.toml")]);
  expect(codex.stdout).toContain("excludes none, which it does not have");
  expect(await user.listed()).toEqual({ claude: 4, code: 6, codex: 1 });
  expect(await user.inServer("codex", "printenv TEXT")).toBe("${HOME}\n");
  expect(await user.inServer("code", "printenv FROM_FILE")).toBe("yes\n");
  const agent = await user.daemon.agent({ workspace: user.project });
  await agent.submit("claude.sh", { command: "touch ran" }).catch(() => {});
  expect((await agent.call("plan.diff", { id: agent.plan.id })).files).toEqual([]);
  expect(existsSync(join(user.project, "ran"))).toBe(false);
  expect(await agent.submit("claude.whoami", {}, { wait_ms: 0 })).toMatchObject({
    state: "awaiting_approval",
  });
});
