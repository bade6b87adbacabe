// P5: neither one session nor a few can fill a pool that the whole daemon shares.
import { expect, test, vi } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { scriptedServer } from "../../support/mcp.ts";
import { markedSleep, scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { agentIn } from "../../support/workspace.ts";

// These tests start up to a hundred jails.
vi.setConfig({ testTimeout: 180_000 });

/** Submits the call in a new plan, and does not wait for it. */
async function inNewPlan(agent, tool, input) {
  const plan = await agent.call("plan.create", {});
  return agent.call("job.submit", { plan: plan.id, tool, input, wait_ms: 0 });
}

const inPlans = (count, ...call) => Promise.all(Array.from({ length: count }, () => inNewPlan(...call)));

test("sessions that fill their shares of the commands leave another's command to run", async () => {
  const daemon = await startDaemon();
  const newAgent = () => agentIn(daemon, scratch());
  const greedy = [];
  // The shares add up to all the slots.
  for (const share of [32, 16, 8, 4, 2, 1, 1]) {
    const [agent, { sleep, count }] = [await newAgent(), markedSleep()];
    await inPlans(greedy.length === 0 ? LIMITS.commands : share + 2, agent, "shell.exec", { command: sleep });
    await until(() => count() >= share);
    expect(await (await newAgent()).shell("echo prompt")).toBe("prompt\n");
    expect(count()).toBe(share);
    greedy.push({ agent, count });
  }

  // The slots that one session frees go to the sessions that wait.
  await daemon.call("session.revoke", { id: greedy[0].agent.session.id });
  await until(() => greedy.map(({ count }) => count()).join() === "0,18,10,6,4,3,3");
});

test("a wait for a command's slot can be cancelled, and times out by the call's and the tool's limit", async () => {
  const code = `export const execute = (_, ctx) => ctx.exec("echo ran");`;
  const hasty = { code, grants: { exec: true }, limits: { timeout_ms: 300 } };
  const daemon = await startDaemon({ tools: { hasty } });
  const agent = await agentIn(daemon, scratch());
  const { sleep, count } = markedSleep();
  const sleepers = await inPlans(LIMITS.commands, agent, "shell.exec", { command: sleep });
  await until(() => count() >= LIMITS.commands / 2);

  const waiting = await inNewPlan(agent, "shell.exec", { command: "touch ran" });
  const late = await agent.ended(await inNewPlan(agent, "shell.exec", { command: "true", timeout_ms: 300 }));
  expect(late.error).toMatchObject({ code: "timeout", message: expect.stringContaining("did not start") });
  expect((await agent.ended(await inNewPlan(agent, "hasty", {}))).error).toMatchObject({ code: "timeout" });
  expect(await agent.call("job.get", { id: waiting.id })).toMatchObject({ state: "running" });
  await agent.call("job.cancel", { id: waiting.id });
  expect(await agent.ended(waiting)).toMatchObject({ state: "cancelled" });

  // Jobs that gave up waiting hold no slot.
  await Promise.all(sleepers.map(({ id }) => agent.call("job.cancel", { id })));
  await inPlans(LIMITS.commands / 2, agent, "shell.exec", { command: sleep });
  await until(() => count() === LIMITS.commands / 2);
});

test("the last running jobs are kept for sessions that have none", async () => {
  const config = { max_running_jobs: 16, max_running_jobs_per_session: 8 };
  const daemon = await startDaemon({ tools: { echo: tool() }, config });
  for (let sessions = 0; sessions < 3; sessions++)
    await inPlans(8, await daemon.agent(), "echo", { sleep_ms: 600_000 });
  expect((await daemon.call("status")).jobs).toMatchObject({ running: 15, queued: 9 });
  expect((await (await daemon.agent()).submit("echo")).state).toBe("succeeded");
});

/** An MCP server small enough to run 64 times. Its one tool answers with its own id, unless told to hang. */
const SMALL_SERVER = `me=$(cat /proc/sys/kernel/random/uuid)
while read -r line; do
  [[ $line =~ \\"id\\":([0-9]+) ]] || continue
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"small","version":"1"}}' ;;
    *tools/list*) result='{"tools":[{"name":"whoami","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}' ;;
    *hang*) continue ;;
    *) result='{"content":[{"type":"text","text":"'$me'"}]}' ;;
  esac
  echo '{"jsonrpc":"2.0","id":'$((BASH_REMATCH[1]))',"result":'$result'}'
done`;

async function startWithServer() {
  const small = scriptedServer({ command: "bash", args: ["-c", SMALL_SERVER], workspace: "none" });
  const daemon = await startDaemon({ config: { mcp_servers: { small } } });
  const newAgent = () => agentIn(daemon, scratch(), { profile: "full-auto" });
  return { daemon, greedy: await newAgent(), modest: await newAgent() };
}

test("a session that keeps all the MCP servers it can at work leaves room for another's", async () => {
  const { daemon, greedy, modest } = await startWithServer();
  await inPlans(LIMITS.mcp_processes, greedy, "small.whoami", { hang: true });
  expect((await modest.submit("small.whoami")).error).toBeUndefined();
  expect((await daemon.call("status")).jobs.running).toBe((LIMITS.mcp_processes * 7) / 8);
  expect(await greedy.submit("small.whoami")).toMatchObject({
    cost: 0,
    error: { message: expect.stringContaining("none of them is free for this session") },
  });
});

test("a session's many idle MCP servers make way before another's only one", async () => {
  const { greedy, modest } = await startWithServer();
  const first = await modest.run("small.whoami");
  for (let plans = 0; plans < LIMITS.mcp_processes + 2; plans++)
    expect((await greedy.ended(await inNewPlan(greedy, "small.whoami", {}))).state).toBe("succeeded");
  expect(await modest.run("small.whoami")).toEqual(first);
});

test("a session's many idle activations make way before another's only one", async () => {
  const code = "let calls = 0; export const execute = () => ++calls;";
  const daemon = await startDaemon({ tools: { counter: { code } } });
  const [greedy, modest] = [await daemon.agent(), await daemon.agent()];
  expect((await modest.submit("counter")).output).toBe(1);
  for (let plans = 0; plans <= LIMITS.activations; plans += 20)
    await Promise.all((await inPlans(20, greedy, "counter", {})).map(greedy.ended));
  expect((await modest.submit("counter")).output).toBe(2);
});
