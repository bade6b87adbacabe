import { globSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { expectRefused, startDaemon } from "../../support/daemon.ts";
import { PROVIDER_KEY, startProvider } from "../../support/provider.ts";
import { scratch } from "../../support/system.ts";
import { startWrapping } from "./wrapping.ts";

const BODY = JSON.stringify({
  model: "priced",
  max_tokens: 1000,
  messages: [{ role: "user", content: "Hello" }],
});
const ASK = `ask() { curl -s -o /tmp/answer -w '%{http_code}\\n' -H "x-api-key: $1" -d '${BODY}' "\${ANTHROPIC_BASE_URL%/models/*}$2"; }`;
const MESSAGES = "/models/anthropic/v1/messages";

function holds(file, text) {
  try {
    return readFileSync(file).includes(text);
  } catch {
    return false;
  }
}

test("the jail's listener takes only the run's token, which works nowhere else, and a spent cap stops the run", async () => {
  const provider = await startProvider((turn) => turn.answer({ usage: { input: 0, output: 1000 } }));
  const config = { model_prices: { priced: { input: 0, output: 1000 } } };
  const { daemon, running, changes } = await startWrapping({}, { config });
  const { session } = await daemon.agent();
  const script = `${ASK}
    echo $ANTHROPIC_API_KEY
    for path in ${MESSAGES} /hooks/claude /mcp; do ask wrong $path; ask ${session.token} $path; done
    ask $ANTHROPIC_API_KEY /rpc; echo ready; read
    echo > work; while :; do ask $ANTHROPIC_API_KEY ${MESSAGES}; done`;
  const keys = { ANTHROPIC_API_KEY: PROVIDER_KEY, ANTHROPIC_BASE_URL: provider.url };
  const { child, plan, printed, ended } = await running(script, ["--max-cost", "2"], keys);
  const [token, ...statuses] = printed.stdout.trim().split("\n");
  expect(statuses).toEqual([...Array(6).fill("401"), "404", "ready"]);
  expect(provider.turns).toEqual([]);
  expect((await daemon.call("job.list", { plan })).jobs.map(({ tool }) => tool)).toEqual(["wrap.start"]);

  const outside = await fetch(`http://127.0.0.1:${daemon.port}${MESSAGES}`, {
    method: "POST",
    headers: { "x-api-key": token },
    body: BODY,
  });
  expect(outside.status).toBe(401);
  const files = [...globSync(`${daemon.home}/toolward.db*`), ...globSync("/proc/[0-9]*/cmdline")];
  expect(files.filter((file) => holds(file, token) || holds(file, PROVIDER_KEY))).toEqual([]);

  child.stdin.write("\n");
  const { code, stderr } = await ended;
  expect(provider.turns.map(({ headers }) => headers["x-api-key"])).toEqual([PROVIDER_KEY, PROVIDER_KEY]);
  expect([code, await changes(plan)]).toEqual([143, ["added work"]]);
  expect(stderr).toContain("Toolward stopped the program: its cap was spent.");
  expect(stderr).toContain("Spent: $2.00 of $2.00\n  priced: 2 requests, $2.00");
  expect(stderr).toContain(`toolward wrap --resume ${plan} --max-cost`);

  const command = { command: ["true"], program: "/bin/true", cwd: "/", resume: plan };
  await expect(daemon.call("wrap.start", { ...command, max_cost: 1 })).rejects.toThrow(
    /started: \$2.00 of .* with --max-cost\.$/,
  );

  const withoutKey = await running("echo [$ANTHROPIC_API_KEY] ready", ["--resume", plan, "--max-cost", "3"]);
  expect((await withoutKey.ended).stdout).toBe("[] ready\n");
});

test("an agent cannot call the record of a program's start as a tool", async () => {
  const daemon = await startDaemon();
  await daemon.cli(["wrap", "--", "true"], { cwd: scratch() });
  const [{ id }] = (await daemon.call("job.list")).jobs;
  const { tool, input } = await daemon.call("job.get", { id });
  const agent = await daemon.agent({ workspace: scratch() });
  const job = await agent.submit(tool, input);
  await expectRefused(daemon, job, "unknown_tool");
  expect(job.error.message).toContain("names a record");
});
