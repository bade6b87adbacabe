// The cap that a session is shown with is the one by which the gate refuses its calls.
import { expect, test } from "vitest";
import { expectRefused, startDaemon } from "../../support/daemon.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { tool } from "../../support/tools.ts";
import { startProxy } from "../models/proxy.ts";

shareDaemons();

const tools = { pay: tool({ cost: 0.03 }), cheap: tool({ cost: 0.01 }), free: tool() };

test.each([
  ["session.max_cost", { max_cost: 0.1 }],
  ["safety.max_total_cost", { profile: { safety: { max_total_cost: 0.1 } } }],
  ["safety.max_cost_per_plan", { profile: { safety: { max_cost_per_plan: 0.1 } } }],
  ["guards.max_total_cost", { profile: { guards: { max_total_cost: 0.1 } } }],
  ["guardrails.tool_budget", { guardrails: { tool_budget: 0.1 } }],
  ["config.max_daily_cost", {}, { max_daily_cost: 0.1 }],
])("%s binds, and blocks once the gate refuses by it", async (rule, params, config = undefined) => {
  const daemon = await startDaemon({ tools, config });
  const agent = await daemon.agent({ max_cost: 5, ...params });
  const now = () => agent.call("session.get");
  for (let calls = 0; calls < 3; calls++) await agent.submit("pay");
  expect(await now()).toMatchObject({ cap: { rule, limit: 0.1, spent: 0.09, left: 0.01 }, blocked: null });

  const refused = await agent.submit("pay");
  await expectRefused(daemon, refused, "budget_exceeded");
  expect(await daemon.events({ job: refused.id })).toMatchObject([{ guard_name: rule }]);
  await agent.submit("free");
  const reason = expect.stringMatching(/^\$0.09 is spent of the \$0.10 .*needs \$0.03 was refused\.$/);
  expect((await now()).blocked).toMatchObject({ by: "cap", rule, reason });

  await agent.submit("cheap");
  expect(await now()).toMatchObject({
    cap: { left: 0 },
    blocked: { rule, reason: expect.not.stringContaining("refused") },
  });
  await agent.call("plan.close", { id: agent.plan.id });
  const { cap, blocked } = await now();
  const isPlans = ["safety.max_cost_per_plan", "guards.max_total_cost", "guardrails.tool_budget"].includes(
    rule,
  );
  expect([cap.left > 0, blocked === null]).toEqual([isPlans, isPlans]);
});

test("a higher cap lifts a block, and the breaker is reset only as was asked or said", async () => {
  const daemon = await startDaemon({ tools });
  const profile = { guards: { max_consecutive_failures: 1 } };
  const agent = await daemon.agent({ max_cost: 0, profile });
  const { id } = agent.session;
  expect((await agent.call("session.get")).blocked).toBeNull();
  await agent.submit("pay");
  expect(await agent.call("session.get")).toMatchObject({ breaker_open: true, blocked: { by: "cap" } });
  const raised = await daemon.call("session.update", { id, max_cost: 1, keep_breaker: true });
  expect(raised.blocked).toMatchObject({
    by: "breaker",
    remedy: expect.stringContaining(`session resume ${id}`),
  });
  await expectRefused(daemon, await agent.submit("pay"), "breaker_open");

  const { stderr, json } = await daemon.cli(["session", "update", id, "--max-cost", "0.5", "--json"]);
  expect([stderr, json.blocked]).toEqual([expect.stringContaining("is now reset"), null]);
});

test("what went to models, to tools and to recorded costs adds up, and outlasts a crash with a block and a pause", async () => {
  const { daemon, agent: newAgent } = await startProxy({ tools, fresh: true });
  const agent = await newAgent({ max_cost: 4.5 });
  const { id } = agent.session;
  await agent.ask("messages", { limit: 100 });
  await agent.submit("pay");
  await agent.call("cost.record", { plan: agent.plan.id, amount: 4.2, label: "elsewhere" });
  await daemon.call("session.update", { id, max_cost: 4.2 });
  await agent.submit("pay");
  const { spent, spent_on, blocked } = await daemon.call("session.pause", { id });
  const { total: models } = await daemon.call("cost.report", { by: "model" });
  expect(models).toBeGreaterThan(0);
  expect(spent_on).toEqual({ models, tools: 0.03, recorded: 4.2 });
  expect(spent).toBeCloseTo(models + 4.23, 9);

  const { sessions, jobs, spend } = await daemon.call("status");
  await daemon.crashAndRestart();
  expect(await daemon.call("session.get", { id })).toMatchObject({ spent_on, blocked, paused: true });
  expect(await daemon.call("status")).toMatchObject({ sessions, jobs, spend });
});
