// biome-ignore-all lint/suspicious/noThenProperty: a rule's field, and never a function
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { expectRefused, startDaemon } from "../../support/daemon.ts";
import { approve, fateOf, fatesOf, startWith } from "../../support/policy.ts";
import { tool } from "../../support/tools.ts";

test("a call that breaks every rule gets each refusal in turn, as the earlier ones are lifted", async () => {
  const input = { type: "object", required: ["fail"] };
  const worst = tool({
    runtime: "worker",
    effect: "write",
    unsafe: true,
    requires_approval: true,
    cost: 1,
    input,
  });
  const daemon = await startDaemon({ tools: { worst } });
  const checks = [
    ["tool_denied", "guards", { tool_denylist: ["worst"] }],
    ["tool_denied", "guards", { rules: [{ then: "deny" }] }],
    ["tool_not_allowed", "guards", { tool_allowlist: ["other"] }],
    ["unsafe_tool", "safety", { allow_unsafe_tools: false }],
    ["category_not_allowed", "safety", { allowed_skill_categories: ["other"] }],
    ["sandbox_required", "safety", { require_sandbox: true }],
    ["checkpoint_required", "safety", { require_checkpoints: true }],
    ["wall_clock_limit", "guardrails", { max_wall_clock_s: 0.001 }],
    ["step_limit", "guardrails", { max_steps: 0 }],
    ["call_limit", "guards", { max_tool_calls_per_step: 0 }],
    ["budget_exceeded", "guardrails", { tool_budget: 0 }],
    ["asked"],
  ];
  for (const [index, [fate]] of checks.entries()) {
    const { guardrails, ...profile } = Object.fromEntries(
      ["guards", "safety", "guardrails"].map((section) => {
        const left = checks.slice(index).filter((check) => check[1] === section);
        return [section, Object.assign({}, ...left.map((check) => check[2]))];
      }),
    );
    const agent = await daemon.agent({ profile: { extends: "full-auto", ...profile }, guardrails });
    await sleep(5);
    expect(await fatesOf(daemon, agent, ["wurst", "worst", ["worst", { fail: 0 }]])).toEqual([
      "unknown_tool",
      "invalid_input",
      fate,
    ]);
  }
});

test("the limit on calls comes before that on retries, and that before the budget", async () => {
  const daemon = await startWith(["paid"]);
  const call = ["paid", { fail: 1 }, { step: "one" }];
  for (const [calls, retries, fate] of [
    [1, 0, "call_limit"],
    [2, 0, "retry_limit"],
    [2, 1, "budget_exceeded"],
  ]) {
    const profile = { guards: { max_tool_calls_per_step: calls }, safety: { max_retries_per_step: retries } };
    const agent = await daemon.agent({ profile, max_cost: 1 });
    expect(await fatesOf(daemon, agent, [call, call])).toEqual(["failed", fate]);
  }
});

test("all that asks makes one approval, with every reason", async () => {
  const daemon = await startDaemon({
    tools: { send: tool({ effect: "external", requires_approval: true }) },
  });
  const agent = await daemon.agent({
    profile: {
      extends: "manual",
      safety: { require_human_approval: true },
      guards: { require_approval_for_writes: true, rules: [{ then: "ask" }] },
    },
    guardrails: { required_confirmations: ["send"] },
  });
  const job = await agent.submit("send");
  const { approvals } = await daemon.call("approval.list");
  expect(approvals).toHaveLength(1);
  expect(new Set(approvals[0].reasons).size).toBe(7);
  expect(approvals[0].rules.sort()).toEqual([
    "guardrails.required_confirmations",
    "guards.require_approval_for_writes",
    "guards.rules[0]",
    "safety.require_human_approval",
    "thresholds.external_call",
    "thresholds.start_execute",
    "tool.requires_approval",
  ]);
  expect(await fateOf(daemon, await approve(daemon, job))).toBe("ran");
});

test("the refusals run again after an approval, which overrides none", async () => {
  const daemon = await startWith(["paid", "read"]);
  const limitTo = (autonomy_guardrails) => (agent) =>
    daemon.call("plan.import", { id: agent.plan.id, metadata: { autonomy_guardrails } });
  const meanwhile = {
    budget_exceeded: (agent) =>
      agent.call("cost.record", { plan: agent.plan.id, amount: 0.01, label: "model" }),
    step_limit: (agent) => agent.submit("read"),
    wall_clock_limit: (agent) => limitTo({ max_wall_clock_s: 0.001 })(agent).then(() => sleep(5)),
    breaker_open: (agent) => agent.submit("missing"),
  };
  for (const [code, happen] of Object.entries(meanwhile)) {
    const agent = await daemon.agent({
      profile: { guards: { max_consecutive_failures: 1 } },
      guardrails: { required_confirmations: ["paid"], max_steps: 1 },
      max_cost: 1,
    });
    const job = await agent.submit("paid");
    expect(job.state).toBe("awaiting_approval");
    await happen(agent);
    await expectRefused(daemon, await approve(daemon, job), code);
  }
});

test("a cap of 0 admits only free calls, wherever it is set", async () => {
  const daemon = await startWith(["paid", "read"]);
  for (const params of [
    { max_cost: 0 },
    { guardrails: { tool_budget: 0 } },
    { profile: { guards: { max_total_cost: 0 } } },
    { profile: { safety: { max_cost_per_plan: 0 } } },
    { profile: { safety: { max_total_cost: 0 } } },
  ]) {
    const agent = await daemon.agent(params);
    expect(await fatesOf(daemon, agent, ["paid", "read"])).toEqual(["budget_exceeded", "ran"]);
  }
});
