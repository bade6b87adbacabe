// P2: spent plus held never passes a cap by admission, and each hold ends once.

import * as fc from "fast-check";
import { expect, test } from "vitest";
import { capToMicros, costToMicros, formatMicros, toUsd } from "../../../runtime/base/money.ts";
import { countersIn } from "../../../runtime/gate/decision-record.ts";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { latchAgent, latched, NO_BREAKER, times, untilRunning } from "../../support/jobs.ts";
import { tool } from "../../support/tools.ts";

const SEED = 20_261_225;
const walletOf = (agent) => agent.call("session.get");
const record = (agent, amount, more = {}) =>
  agent.call("cost.record", { plan: agent.plan.id, amount, label: "model", ...more });

test("a flood of calls gets exactly what the plan's, the session's and the day's caps allow", async () => {
  const daemon = await startDaemon({
    tools: { paid: latched({ cost: 0.07 }) },
    config: { max_daily_cost: 2.1, max_running_jobs_per_session: 4 },
  });
  const newAgent = (options = {}) => latchAgent(daemon, { profile: NO_BREAKER, ...options });

  /**
   * Submits many calls.
   * None ends until all have been judged, so only held money can keep them within the cap.
   */
  async function flood(agents, rule, plans = undefined) {
    const jobs = await times(300, (index) =>
      agents[index % agents.length].begin("paid", {}, plans && { plan: plans[index % plans.length].id }),
    );
    const { denied, admitted } = Object.groupBy(jobs, (job) => (job.error ? "denied" : "admitted"));
    expect(admitted).toHaveLength(10);
    expect(denied.filter(({ error }) => error.message.includes(rule))).toHaveLength(290);
    await expectRefused(daemon, denied[0], "budget_exceeded");
    expect((await daemon.call("status")).spend.held).toBe(0.7);
    for (const agent of agents) agent.release();
    for (const { id } of admitted) {
      const ended = await daemon.call("job.get", { id, wait_ms: 30_000 });
      expect(ended).toMatchObject({ state: "succeeded", cost: 0.07 });
    }
  }

  const planned = await newAgent({ guardrails: { tool_budget: 0.7 } });
  await flood([planned], "guardrails.tool_budget");
  expect(await planned.call("plan.get", { id: planned.plan.id })).toMatchObject({ spent: 0.7, held: 0 });

  const capped = await newAgent({ max_cost: 0.75 });
  await flood([capped], "session.max_cost", await times(5, () => capped.call("plan.create")));
  expect(await walletOf(capped)).toMatchObject({ spent: 0.7, held: 0 });

  await flood(await times(2, () => newAgent()), "config.max_daily_cost");
  expect(await daemon.events({ type: "job.log" })).toHaveLength(30);

  await daemon.crashAndRestart();
  expect((await daemon.call("status")).spend).toMatchObject({ total: 2.1, today: 2.1, held: 0 });
  for (const agent of [planned, capped, await newAgent()])
    await expectRefused(daemon, await agent.submit("paid"), "budget_exceeded");
});

test("every way out of a job ends its hold, and only an attempt is charged", async () => {
  const cost = 1;
  const daemon = await startDaemon({
    tools: {
      plain: tool({ cost, idempotent: true }),
      slow: tool({ cost, limits: { timeout_ms: 100 } }),
      misfit: tool({ cost, output: { type: "string" } }),
      asks: tool({ cost, requires_approval: true }),
      held: latched({ cost }),
    },
  });
  const agent = await latchAgent(daemon);
  const cancel = ({ id }) => agent.call("job.cancel", { id });
  let spent = 0;
  async function expectEnd(job, outcome, charged) {
    const { state, error, cost } = await agent.ended(await job);
    expect([error?.code ?? state, cost]).toEqual([outcome, charged]);
    spent += charged;
    expect(await walletOf(agent)).toMatchObject({ spent, held: 0 });
  }
  async function holding() {
    const job = await agent.begin("held");
    await untilRunning(daemon, job);
    expect(await walletOf(agent)).toMatchObject({ spent, held: cost });
    return job;
  }

  await expectEnd(agent.submit("plain"), "succeeded", 1);
  await expectEnd(agent.submit("plain", { fail: 1 }), "tool_error", 1);
  await expectEnd(agent.submit("plain", { fail: 2, retryable: true }), "succeeded", 3);
  await expectEnd(agent.submit("slow", { sleep_ms: 60_000 }), "timeout", 1);
  await expectEnd(agent.submit("misfit"), "invalid_output", 1);
  await expectEnd(cancel(await holding()), "cancelled", 1);

  const doomed = await holding();
  for (const { pid, activations } of (await daemon.call("status")).hosts)
    if (activations > 0) process.kill(pid, "SIGKILL");
  await expectEnd(doomed, "sandbox_crashed", 1);

  const parked = await agent.submit("asks");
  expect((await walletOf(agent)).held).toBe(0);
  await daemon.call("approval.decide", { id: parked.approval, decision: "deny" });
  await expectEnd(parked, "approval_denied", 0);

  await daemon.call("plan.pause", { id: agent.plan.id });
  const queued = await agent.begin("held");
  expect((await walletOf(agent)).held).toBe(cost);
  await expectEnd(cancel(queued), "cancelled", 0);
  await daemon.call("plan.resume", { id: agent.plan.id });

  const last = await holding();
  await agent.call("plan.close", { id: agent.plan.id });
  await expectEnd(last, "cancelled", 1);
});

test("ctx.cost replaces the hold; above it, it counts at once, in full, and is flagged", async () => {
  const daemon = await startDaemon({ tools: { paid: latched({ cost: 0.1 }) } });
  const agent = await latchAgent(daemon, { max_cost: 1 });
  for (const usd of [0, 0.03, 0.1]) expect((await agent.submit("paid", { usd })).cost).toBe(usd);
  for (const usd of [-1, "0.01", null]) {
    const spendthrift = await latchAgent(daemon);
    expect(await spendthrift.submit("paid", { usd })).toMatchObject({ state: "failed", cost: 0.1 });
  }
  expect(await daemon.events({ type: "cost.overrun" })).toEqual([]);

  const dear = await agent.begin("paid", { usd: 2 });
  await until(async () => (await walletOf(agent)).held === 2);
  await expectRefused(daemon, await agent.submit("paid"), "budget_exceeded");
  agent.release();
  expect(await agent.ended(dear)).toMatchObject({ state: "succeeded", cost: 2 });
  expect(await walletOf(agent)).toMatchObject({ spent: 2.13, held: 0 });
  expect(await daemon.events({ type: "cost.overrun" })).toMatchObject([
    { job: dear.id, context: { reported: 2, held: 0.1 } },
  ]);
});

test("cost.record counts against the caps, once per key, and is never refused for money", async () => {
  const daemon = await startDaemon({ tools: { paid: tool({ cost: 0.1 }) } });
  const agent = await daemon.agent({ max_cost: 1 });
  await times(20, () => record(agent, 0.85, { idempotency_key: "turn 1" }));
  await daemon.crashAndRestart();
  expect((await record(agent, 0.85, { idempotency_key: "turn 1" })).spent).toBe(0.85);
  await expect(record(agent, 0.5, { idempotency_key: "turn 1" })).rejects.toMatchObject({ kind: "conflict" });
  await expect(record(agent, -0.5)).rejects.toMatchObject({ kind: "invalid_params" });
  expect((await agent.submit("paid")).state).toBe("succeeded");
  await expectRefused(daemon, await agent.submit("paid"), "budget_exceeded");

  await agent.call("plan.close", { id: agent.plan.id });
  expect((await record(agent, 3)).spent).toBe(3.95);
  expect(await agent.call("cost.report", { by: "tool" })).toEqual({
    rows: [
      { key: "recorded:model", spent: 3.85, charges: 2 },
      { key: "paid", spent: 0.1, charges: 1 },
    ],
    total: 3.95,
  });
});

test("absurd spend cannot overflow the ledger and fail the commits that others share", async () => {
  const daemon = await startDaemon({ tools: { paid: tool({ cost: 1 }) } });
  const agent = await daemon.agent();
  for (let round = 0; round < 3; round++) await times(3200, () => record(agent, 1e9));
  expect((await agent.submit("paid")).state).toBe("succeeded");
  await daemon.call("session.update", { id: agent.session.id, max_cost: 1e9 });
  await expectRefused(daemon, await agent.submit("paid"), "budget_exceeded");
});

test("each cap warns once, at 80%, and a cap of 0 admits only what is free", async () => {
  const daemon = await startDaemon({
    tools: { paid: tool({ cost: 0.1 }), free: tool(), tiny: tool({ cost: 1e-9 }) },
    config: { max_daily_cost: 2.5 },
  });
  const agent = await daemon.agent({ max_cost: 2, guardrails: { tool_budget: 1 } });
  const warnings = async () =>
    (await daemon.events({ type: "budget.warning" })).map(({ context }) => [context.scope, context.spent]);
  await times(7, () => agent.submit("paid"));
  expect(await warnings()).toEqual([]);
  await times(2, () => agent.submit("paid"));
  await daemon.crashAndRestart();
  await agent.submit("paid");
  expect(await warnings()).toEqual([["plan", 0.8]]);

  for (const zero of [{ max_cost: 0 }, { guardrails: { tool_budget: 0 } }]) {
    const penniless = await daemon.agent(zero);
    await expectRefused(daemon, await penniless.submit("tiny"), "budget_exceeded");
    expect((await penniless.submit("free")).state).toBe("succeeded");
  }

  await times(4, () => record(agent, 0.5));
  expect(await warnings()).toEqual([
    ["plan", 0.8],
    ["session", 2],
    ["day", 2],
  ]);
});

test("whole millionths survive the wire; a part of one rounds a cost up and a cap down", () => {
  const anyMicros = fc.oneof(fc.nat(10_000_000), fc.integer({ min: 0, max: 1e15 }));
  const roundTrip = fc.property(anyMicros, (micros) => {
    expect([costToMicros(toUsd(micros)), capToMicros(toUsd(micros))]).toEqual([micros, micros]);
    expect(Number(formatMicros(micros).slice(1))).toBe(toUsd(micros));
  });
  const rounding = fc.property(fc.nat(), fc.integer({ min: 1, max: 99 }), (micros, hundredths) => {
    const usd = (micros + hundredths / 100) / 1e6;
    expect([costToMicros(usd), capToMicros(usd)]).toEqual([micros + 1, micros]);
  });
  for (const property of [roundTrip, rounding]) fc.assert(property, { seed: SEED, numRuns: 2000 });
});

test("under random concurrent work, the log shows every admission within the cap, and the books agree", async () => {
  const prices = { cheap: 0.01, dear: 0.07, once: 0.03 };
  const specs = Object.entries(prices).map(([name, cost]) => [
    name,
    tool({ cost, idempotent: name !== "once" }),
  ]);
  const daemon = await startDaemon({
    tools: Object.fromEntries(specs),
    config: { max_running_jobs_per_session: 5 },
  });
  const anyCall = fc.record({
    name: fc.constantFrom(...Object.keys(prices)),
    input: fc.record(
      { sleep_ms: fc.nat(15), fail: fc.nat(1), retryable: fc.boolean(), usd: fc.constantFrom(0, 0.004) },
      { requiredKeys: [] },
    ),
    delay_ms: fc.nat(60),
    cancels: fc.constantFrom(false, false, true),
  });
  const anyWork = fc.array(anyCall, { minLength: 20, maxLength: 60 });

  const property = fc.asyncProperty(fc.nat(60), anyWork, async (cap_cents, calls) => {
    const agent = await daemon.agent({ profile: NO_BREAKER, max_cost: cap_cents / 100 });
    const jobs = await times(calls.length, async (index) => {
      const { name, input, delay_ms, cancels } = calls[index];
      await new Promise((resolve) => setTimeout(resolve, delay_ms));
      const job = await agent.submit(name, input, { wait_ms: 0 });
      return cancels ? agent.call("job.cancel", { id: job.id }) : agent.ended(job);
    });
    const charged = jobs.reduce((sum, { cost }) => sum + costToMicros(cost), 0);
    expect(charged).toBeLessThanOrEqual(cap_cents * 10_000);
    expect(await walletOf(agent)).toMatchObject({ spent: toUsd(charged), held: 0 });
    expect((await agent.call("cost.report")).total).toBe(toUsd(charged));
    for (const { cost, attempts, tool } of jobs)
      expect(costToMicros(cost)).toBeLessThanOrEqual(attempts * costToMicros(prices[tool]));
    for (const { context } of await daemon.events({ plan: agent.plan.id, type: "job.admitted" })) {
      const committed = countersIn(context.counters).session_micros + costToMicros(context.cost);
      expect(committed).toBeLessThanOrEqual(cap_cents * 10_000);
    }
    await daemon.call("session.revoke", { id: agent.session.id });
  });
  await fc.assert(property, { seed: SEED, numRuns: 8, endOnFailure: true });
});
