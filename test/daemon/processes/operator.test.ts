// What the operator can do while programs in a plan's jail go on running and writing.

import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { scriptedServer } from "../../support/mcp.ts";
import { outputUntil, start } from "../../support/processes.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { markedSleep } from "../../support/system.ts";
import { agentIn, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const LOGGER = "while :; do date +%N; sleep 0.05; done > dev.log";

const diffOf = (agent) => agent.call("plan.diff", { id: agent.id });
const isRunning = async (daemon, { id }) =>
  (await daemon.call("process.list", { plan: id })).processes[0].running;

/** Waits until the plan's changes have moved on, and returns the digest that they had. */
async function staleDigest(agent) {
  const { digest } = await diffOf(agent);
  await until(async () => (await diffOf(agent)).digest !== digest);
  return digest;
}

test("the operator's apply by a digest that a log has outrun stops the process, so that the next works", async () => {
  const { daemon, agent } = await startInWorkspace({});
  const { id } = agent;
  const process = await start(agent, LOGGER);
  const digest = await staleDigest(agent);
  await expect(agent.call("plan.apply", { id, digest })).rejects.toThrow("no longer");
  expect(await isRunning(daemon, agent)).toBe(true);

  await expect(daemon.call("plan.apply", { id, digest })).rejects.toThrow(
    new RegExp(`no longer.*stopped.*${process}`),
  );
  expect(await isRunning(daemon, agent)).toBe(false);
  await expect.poll(() => daemon.events({ type: "plan.apply_failed" })).toHaveLength(1);
  const applied = await daemon.call("plan.apply", { id, digest: (await diffOf(agent)).digest });
  expect(applied.state).toBe("applied");
});

test("an approved apply gives just what was approved, whatever a process writes as it is stopped", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({});
  const process = await start(agent, "trap 'touch late; exit' TERM; echo up; sleep 600 & wait");
  await outputUntil(agent, process, "up");
  await agent.write("a", "1");
  const { approval } = await agent.call("plan.apply", { id: agent.id });
  await daemon.call("approval.decide", { id: approval, decision: "approve" });
  expect(await daemon.call("plan.get", { id: agent.id })).toMatchObject({ state: "applied" });
  expect(readdirSync(workspace)).toEqual(["a"]);
});

test("a rollback's approval holds while a process writes its log, but not once another job has written", async () => {
  const { daemon, agent } = await startInWorkspace({}, { profile: "trusted" });
  const pending = async () => (await daemon.call("approval.list")).approvals;
  const approve = async () =>
    daemon.call("approval.decide", { id: (await pending())[0].id, decision: "approve" });
  await start(agent, LOGGER);
  await agent.write("a", "1");
  await agent.rollBackTo((await agent.checkpoints()).at(-1));
  await agent.write("b", "2");
  await approve();
  expect(await pending()).toMatchObject([{ rules: ["approval.covers"] }]);
  expect(await isRunning(daemon, agent)).toBe(true);

  await staleDigest(agent);
  await approve();
  expect(await pending()).toEqual([]);
  expect(await isRunning(daemon, agent)).toBe(false);
  expect((await agent.changes()).filter((change) => change !== "added dev.log")).toEqual([]);
});

describe.each(["overlay", "copy"])("with stage: %s", (stage) => {
  test("an MCP server that appends after a rollback does not bring back what was rolled back", async () => {
    const { agent } = await startInWorkspace({}, { config: { stage, mcp_servers: { s: scriptedServer() } } });
    const { sleep, count, wake } = markedSleep();
    await agent.run("s.background", { argv: ["sh", "-c", `${sleep}; echo late >> a`] });
    await until(count);
    await agent.write("a", "rolled back\n");
    await agent.rollBackTo((await agent.checkpoints()).at(-1));
    // The server is not woken by a job, which would bring its files up to date.
    wake();
    await until(async () => (await diffOf(agent)).patch.includes("late"));
    expect(await agent.read("a")).toBe("late\n");
  });
});

test("the operator lists and stops a process of a plan that is paused and has no steps left", async () => {
  const { daemon, workspace } = await startInWorkspace({});
  const agent = await agentIn(daemon, workspace, { guardrails: { max_steps: 1 } });
  const { sleep, count } = markedSleep();
  const id = await start(agent, `${sleep} # \x1b[2J\nsecond line`);
  await until(count);
  expect((await agent.submit("shell.stop", { process: id })).state).toBe("denied");
  await daemon.call("plan.pause", { id: agent.id });

  const listed = (await daemon.cli(["process", "list", agent.id])).stdout;
  expect(listed).toMatch(new RegExp(`${id} +running .* sleep `));
  expect(listed).not.toMatch(/\p{Cc}(\[2J|second)/u);
  expect((await daemon.cli(["process", "stop", id])).stdout).toContain("the operator stopped it");
  expect(count()).toBe(0);
  expect(await daemon.events({ type: "process.ended" })).toMatchObject([
    { plan: agent.id, reason: "the operator stopped it", context: { process: id } },
  ]);

  expect(await daemon.call("process.stop", { id })).toMatchObject({ process: id, running: false });
  await expect(daemon.call("process.stop", { id: "prc_none" })).rejects.toMatchObject({ kind: "not_found" });
});
