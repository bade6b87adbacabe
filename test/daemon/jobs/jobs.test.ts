// Retries, idempotency keys, waiting, cancelling, and the queue.
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { eventsOfType, latchAgent, latched, runsOf, times, untilRunning } from "../../support/jobs.ts";
import { tool } from "../../support/tools.ts";

test("only a retryable failure of an idempotent tool is retried, after a back-off that grows", async () => {
  const daemon = await startDaemon({
    tools: {
      flaky: tool({ idempotent: true }),
      once: tool(),
      slow: tool({ idempotent: true, limits: { timeout_ms: 50 } }),
    },
  });
  const agent = await daemon.agent();
  const mended = await agent.submit("flaky", { fail: 3, retryable: true });
  expect(mended).toMatchObject({ state: "succeeded", attempts: 4 });
  expect(mended.error).toBeUndefined();
  expect((await agent.call("plan.get", { id: agent.plan.id })).steps).toBe(1);
  const failures = await daemon.events({ job: mended.id, type: "job.attempt_failed" });
  const [, ...retries] = await daemon.events({ job: mended.id, type: "job.admitted" });
  expect(failures).toHaveLength(3);
  failures.forEach(({ at, context: { backoff_ms } }, index) => {
    expect(backoff_ms).toBeGreaterThan(failures[index - 1]?.context.backoff_ms ?? 0);
    expect(Date.parse(retries[index].at) - Date.parse(at)).toBeGreaterThanOrEqual(backoff_ms);
  });

  expect(await agent.submit("flaky", { fail: 1 })).toMatchObject({ state: "failed", attempts: 1 });
  expect(await agent.submit("once", { fail: 1, retryable: true })).toMatchObject({
    state: "failed",
    attempts: 1,
  });

  const sparing = await daemon.agent({ profile: { safety: { max_retries_per_step: 1 } } });
  const hopeless = { fail: 99, retryable: true };
  const exhausted = await sparing.submit("flaky", hopeless);
  expect(exhausted).toMatchObject({ state: "failed", attempts: 2, error: { code: "tool_error" } });
  expect(exhausted.error.message).toContain("max_retries_per_step");
  expect(await runsOf(daemon, exhausted)).toBe(2);
  await expectRefused(daemon, await sparing.submit("flaky", hopeless), "retry_limit");
  expect(await sparing.submit("slow", { sleep_ms: 60_000 })).toMatchObject({
    attempts: 2,
    error: { code: "timeout" },
  });
});

test("a retry passes the gate: it stops when the budget does", async () => {
  const daemon = await startDaemon({ tools: { flaky: tool({ idempotent: true, cost: 1 }) } });
  const agent = await daemon.agent({ max_cost: 2 });
  const job = await agent.submit("flaky", { fail: 2, retryable: true });
  expect(job).toMatchObject({ state: "failed", attempts: 2, cost: 2, error: { code: "budget_exceeded" } });
  expect(await runsOf(daemon, job)).toBe(2);
});

test("an idempotency key names one call of one session, for good", async () => {
  const daemon = await startDaemon({ tools: { mail: tool({ effect: "external" }), other: tool() } });
  const [agent, stranger] = await times(2, () => daemon.agent());
  const key = { idempotency_key: "welcome" };
  const [first, ...repeats] = await times(30, () => agent.submit("mail", { to: "a", cc: "b" }, key));
  expect(first.state).toBe("succeeded");
  for (const repeat of repeats) expect(repeat).toEqual(first);

  await daemon.crashAndRestart();
  expect(await agent.submit("mail", { cc: "b", to: "a" }, key)).toEqual(first);
  const conflict = { kind: "conflict", message: expect.stringContaining(first.id) };
  await expect(agent.submit("mail", { to: "z" }, key)).rejects.toMatchObject(conflict);
  await expect(agent.submit("other", { to: "a", cc: "b" }, key)).rejects.toMatchObject(conflict);
  expect(await daemon.events({ type: "job.log" })).toHaveLength(1);
  expect((await stranger.submit("mail", { to: "a", cc: "b" }, key)).id).not.toBe(first.id);

  const odd = ["\ud800", "\ud801", "a\0b", "a\0c"];
  const jobs = await times(4, (index) => agent.submit("mail", {}, { idempotency_key: odd[index] }));
  expect(new Set(jobs.map(({ id }) => id)).size).toBe(4);
});

test("wait_ms ends the wait and never the job, and a job can be cancelled in each state", async () => {
  const daemon = await startDaemon({
    tools: { held: latched(), asks: tool({ requires_approval: true }), flaky: tool({ idempotent: true }) },
    config: { max_running_jobs_per_session: 1 },
  });
  const agent = await latchAgent(daemon, { profile: { safety: { max_retries_per_step: 100 } } });
  const cancel = ({ id }) => agent.call("job.cancel", { id });
  const cancelled = (attempts) => ({ state: "cancelled", attempts, error: { code: "cancelled" } });

  const running = await agent.begin("held", {}, { wait_ms: 30 });
  expect((await agent.call("job.get", { id: running.id, wait_ms: 30 })).state).toBe("running");
  const [queued, survivor] = await times(2, () => agent.begin("held"));
  const parked = await agent.submit("asks");
  expect([queued.state, parked.state]).toEqual(["queued", "awaiting_approval"]);

  expect(await cancel(queued)).toMatchObject(cancelled(0));
  expect(await cancel(parked)).toMatchObject(cancelled(0));
  expect((await agent.call("approval.get", { id: parked.approval })).state).toBe("withdrawn");
  await untilRunning(daemon, running);
  for (const job of await Promise.all([agent.ended(running), cancel(running), cancel(running)]))
    expect(job).toMatchObject(cancelled(1));
  expect(await daemon.events({ job: running.id, type: "job.cancelled" })).toHaveLength(1);

  agent.release();
  expect((await agent.ended(survivor)).state).toBe("succeeded");
  expect((await cancel(survivor)).state).toBe("succeeded");
  expect([await runsOf(daemon, queued), await runsOf(daemon, parked)]).toEqual([0, 0]);

  const retrying = await agent.submit("flaky", { fail: 99, retryable: true }, { wait_ms: 0 });
  await daemon.call("daemon.pause");
  await until(async () => (await agent.call("job.get", { id: retrying.id })).state === "queued");
  expect((await cancel(retrying)).state).toBe("cancelled");

  await agent.call("plan.close", { id: agent.plan.id });
  await expectRefused(daemon, await agent.submit("held"), "plan_closed");
});

test("a plan's writes run one at a time and in order, while its reads and other plans go on", async () => {
  const daemon = await startDaemon({
    tools: {
      held: latched({ effect: "write" }),
      write: tool({ effect: "write", idempotent: true }),
      read: tool(),
    },
  });
  const agent = await latchAgent(daemon);
  const first = await agent.begin("held");
  // A write that is waiting to be retried keeps its place.
  const rest = await times(8, (n) =>
    agent.submit("write", { n, fail: n === 2 ? 1 : 0, retryable: true }, { wait_ms: 0 }),
  );
  expect((await agent.submit("read")).state).toBe("succeeded");
  const other = await agent.call("plan.create");
  expect((await agent.submit("write", {}, { plan: other.id })).state).toBe("succeeded");
  expect((await agent.call("status")).jobs).toMatchObject({ running: 1, queued: 8 });

  agent.release();
  await Promise.all(rest.map(agent.ended));
  const types = ["job.admitted", "job.attempt_failed", "job.succeeded"];
  const turns = (await eventsOfType(daemon, types, { plan: agent.plan.id }))
    .filter(({ context }) => context.tool !== "read")
    .map(({ job }) => job);
  expect(turns).toEqual([first, ...rest.toSpliced(2, 0, rest[2])].flatMap(({ id }) => [id, id]));
});

test("a session's queue is bounded, and a latecomer does not wait behind it", async () => {
  const daemon = await startDaemon({ tools: { echo: tool() }, config: { max_running_jobs: 1 } });
  const [greedy, modest] = await times(2, () => daemon.agent());
  const enqueue = (agent, length) => times(length, () => agent.submit("echo", {}, { wait_ms: 0 }));
  await daemon.call("daemon.pause");
  const backlog = await enqueue(greedy, LIMITS.open_jobs_per_session);
  expect(backlog.filter(({ state }) => state !== "queued")).toEqual([]);
  await expectRefused(daemon, await greedy.submit("echo"), "queue_full");
  const late = await enqueue(modest, 5);

  await daemon.call("daemon.resume");
  await Promise.all(late.map(modest.ended));
  const starts = await daemon.events({ type: "job.admitted", limit: 10 });
  expect(starts.map(({ job }) => job)).toEqual(late.flatMap(({ id }, index) => [backlog[index].id, id]));
  expect((await enqueue(greedy, 1))[0].state).toBe("queued");
});

test("each session has a host of its own up to max_hosts, and the rest share", async () => {
  const daemon = await startDaemon({ tools: { echo: tool() }, config: { max_hosts: 2 } });
  const tenancy = async () => (await daemon.call("status")).hosts.map(({ sessions }) => sessions).sort();
  const tenancies = [];
  for (const n of [1, 2, 3, 4]) {
    expect((await (await daemon.agent()).submit("echo", { n })).output).toEqual({ n });
    tenancies.push((await tenancy()).join("+"));
  }
  expect(tenancies).toEqual(["0+1", "1+1", "1+2", "2+2"]);
});
