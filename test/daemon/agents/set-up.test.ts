// What `wrap` gives a known client, and any other program.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { clientIn } from "../../../runtime/agents/known-clients.ts";
import { startDaemon } from "../../support/daemon.ts";
import { referenceServer, textOf } from "../../support/mcp.ts";
import { scratch } from "../../support/system.ts";
import { startWrapping } from "../wrap/wrapping.ts";
import { KEYS, withStandIns, wrapStandIn } from "./stand-in.ts";

test.each([
  ["claude -p codex", "claude", 1],
  ["/home/me/.local/bin/codex exec", "codex", 1],
  ["npx -y @openai/codex@latest exec", "codex", 3],
  ["pnpm dlx @google/gemini-cli", "gemini", 3],
  ["node node_modules/@google/gemini-cli/bundle/gemini.js", "gemini", 2],
  ["npx -p @openai/codex other", undefined, undefined],
  ["npx @openai/codex-other", undefined, undefined],
  ["echo claude", undefined, undefined],
  ["node", undefined, undefined],
])("`%s` starts the client %s", (command, name, args_at) => {
  const found = clientIn(command.split(" "));
  expect([found?.client.name, found?.args_at]).toEqual([name, args_at]);
});

test("a client's home lasts, and is that workspace's alone; its settings are renewed", async () => {
  const { wrap } = await startWrapping();
  const env = withStandIns();
  const run = async (command, stdin, more) =>
    (await wrap(["--", ...command], { env, stdin, ...more })).stdout;
  const target = join(scratch({ file: "the user's" }), "file");

  const first = `cd $GEMINI_CLI_HOME/.gemini; echo kept >login; echo "$ARGS"
    echo >settings.json || echo fixed; ln -sf ${target} settings.json
    rm .env extensions; echo A=1 >.env; mkdir extensions; chmod 0 .`;
  expect(await run(["npx", "@google/gemini-cli", "-p", "hi"], first)).toBe(
    "@google/gemini-cli --skip-trust --yolo -p hi\nfixed\n",
  );
  const look = `cd $GEMINI_CLI_HOME/.gemini; cat login .env; ls -d extensions/; grep -c BeforeTool settings.json; echo "$ARGS"`;
  expect(await run(["gemini", "--approval-mode=plan"], look)).toBe(
    "kept\n1\n--skip-trust --approval-mode=plan\n",
  );
  expect(readFileSync(target, "utf8")).toBe("the user's");
  expect(await run(["gemini"], look, { cwd: scratch() })).toBe("1\n--skip-trust --yolo\n");
});

test("without a key a client is told of its login, and a cap is refused; other programs get the usual variables", async () => {
  const local = { api: "openai", url: KEYS.OPENAI_BASE_URL };
  const { wrap, daemon, workspace } = await startWrapping({}, { config: { models: { local } } });
  const env = withStandIns({ ...KEYS, ANTHROPIC_API_KEY: "" });

  const capped = await wrap(["--max-cost", "5", "--", "claude"], { env, stdin: "touch ran; echo ran" });
  expect([capped.code, capped.stdout]).toEqual([2, ""]);
  expect(capped.stderr).toMatch(/^.*no bill to cap\. Set ANTHROPIC_API_KEY, or leave out --max-cost\.\n$/);
  expect(await daemon.events({ type: "wrap.started" })).toEqual([]);
  expect(existsSync(join(workspace, "ran"))).toBe(false);

  const free = await wrap(["--", "claude"], { env, stdin: "env | grep -c ^ANTHROPIC" });
  expect(free.stderr).toMatch(/no bill to cap\. It needs --allow-host 'api\.anthropic\.com'.*\/login/);
  expect(free.stdout).toBe("0\n");

  const configured = await wrap(["--", "codex"], { env: withStandIns({}) });
  expect(configured.stderr).toContain("OPENAI_API_KEY is not set, so Codex uses the provider local");

  const other = await wrap(["--", "other"], { env, stdin: "env | grep -E '_(API_KEY|BASE_URL)=' | sort" });
  expect(other.stdout).toMatch(
    /^GEMINI_API_KEY=(\S+)\nGOOGLE_GEMINI_BASE_URL=\S+\/models\/gemini\nOPENAI_API_KEY=\1\nOPENAI_BASE_URL=\S+\/models\/openai\/v1\n$/,
  );
});

test("a client is offered the gated servers' tools, and no others", async () => {
  const everything = referenceServer("everything", "stdio");
  const daemon = await startDaemon({ config: { mcp_servers: { everything } } });
  const { shell, plan } = await wrapStandIn(daemon, scratch(), ["--profile", "auto", "--", "claude"]);
  const { url, headers } = JSON.parse(await shell("cat /etc/claude-code/managed-mcp.json")).mcpServers
    .toolward;
  const forward = await daemon.call("plan.forward", { id: plan, port: Number(new URL(url).port) });
  const client = new Client({ name: "test", version: "1" });
  onTestFinished(() => client.close());
  await client.connect(
    new StreamableHTTPClientTransport(new URL("/mcp", forward.url), { requestInit: { headers } }),
  );
  const call = async (name, input) => textOf(await client.callTool({ name, arguments: input }));

  const names = (await client.listTools()).tools.map(({ name }) => name);
  const others = names.filter((name) => !name.startsWith("everything_"));
  expect(others).toEqual(["toolward_wait", "toolward_cancel", "toolward_result"]);
  expect(await call("everything_echo", { message: "hi" })).toBe("Echo: hi");
  for (const name of ["fs.write", "fs_write", "toolward_apply", "toolward_rollback"])
    expect(await call(name, { path: "a", content: "" })).toContain("There is no tool");
  const { jobs } = await daemon.call("job.list", { plan });
  expect(jobs.map(({ tool }) => tool)).toEqual(["everything.echo", "wrap.start"]);

  // The run's token is for its plan alone, and not for the session's others.
  const { session } = await daemon.call("plan.get", { id: plan });
  const other = await daemon.call("plan.create", { session });
  const input = { message: "of another plan" };
  const { id } = await daemon.call("job.submit", { plan: other.id, tool: "everything.echo", input });
  expect(await call("toolward_wait", { id: jobs[0].id })).toBe("Echo: hi");
  for (const name of ["toolward_wait", "toolward_cancel"])
    expect(await call(name, { id })).toContain("There is no job");
  expect(await call("toolward_result", { job: id, offset: 0 })).toContain("There is no job");
});
