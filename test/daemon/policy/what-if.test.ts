// biome-ignore-all lint/suspicious/noThenProperty: a rule's field, and never a function
import { expect, test } from "vitest";
import { approve, errorOf, fatesOf, startWith } from "../../support/policy.ts";

const rules = [{ tool: "send", when: "input.amount > 100", then: "ask" }];

test("explain says what the gate then does, and by which rule, and leaves no trace", async () => {
  const daemon = await startWith(["send", "paid"]);
  const agent = await daemon.agent({ profile: { guards: { rules } }, max_cost: 1 });
  const plan = agent.plan.id;
  for (const [tool, input, decision, rule, fate] of [
    ["send", { amount: 5 }, "allow", "thresholds.external_call", "ran"],
    ["send", { amount: 500 }, "ask", "guards.rules[0]", "asked"],
    ["send", {}, "deny", "guards.rules[0]", "tool_denied"],
    ["sned", {}, "deny", "tool.name", "unknown_tool"],
    ["paid", {}, "allow", "thresholds.read_call", "ran"],
    ["paid", {}, "deny", "session.max_cost", "budget_exceeded"],
  ]) {
    const before = await daemon.events({ type: "job.admitted" });
    const { jobs } = await daemon.call("status");
    const explained = await agent.call("policy.explain", { plan, tool, input });
    expect(explained).toMatchObject({ decision, rules: [rule], ...(decision === "deny" && { code: fate }) });
    expect(await daemon.events({ type: "job.admitted" })).toEqual(before);
    expect((await daemon.call("status")).jobs).toEqual(jobs);
    expect(await fatesOf(daemon, agent, [[tool, input]])).toEqual([fate]);
  }
  const { stdout } = await daemon.cli([
    "policy",
    "explain",
    "send",
    "--input",
    '{"amount":500}',
    "--plan",
    plan,
  ]);
  expect(stdout).toMatch(/decision:? +ask\nguards\.rules\[0\].*input\.amount > 100.*\nconfidence/);

  const stranger = await daemon.agent();
  expect(await errorOf(stranger.call("policy.explain", { plan, tool: "send" }))).toMatchObject({
    kind: "not_found",
  });
});

test("replay lists the decisions that another profile would change, each call once", async () => {
  const daemon = await startWith(["read", "send", "paid", "unsafe", "guarded", "flaky"]);
  const agent = await daemon.agent({ guardrails: { tool_budget: 2 } });
  const sends = [5, 500].map((amount) => ["send", { amount }]);
  const retried = ["flaky", { fail: 1, retryable: true }];
  await fatesOf(daemon, agent, ["read", ...sends, "paid", "paid", "paid", "unsafe", "missing", retried]);
  await approve(daemon, await agent.submit("guarded"));
  expect(await daemon.call("policy.replay", { profile: "auto" })).toEqual({ replayed: 9, differences: [] });

  const safety = { allow_unsafe_tools: true, max_cost_per_plan: null };
  const profile = await daemon.profile({ safety, guards: { rules, tool_denylist: ["guarded"] } });
  const { differences } = await daemon.call("policy.replay", { profile });
  expect(differences).toMatchObject([
    { tool: "send", was: { decision: "allow" }, would_be: { decision: "ask", rules: ["guards.rules[0]"] } },
    { tool: "unsafe", was: { code: "unsafe_tool" }, would_be: { decision: "allow" } },
    { tool: "guarded", was: { decision: "ask" }, would_be: { code: "tool_denied" } },
  ]);
  const first = await daemon.call("policy.replay", { profile, limit: 2 });
  const rest = await daemon.call("policy.replay", { profile, cursor: first.next_cursor });
  expect([...first.differences, ...rest.differences]).toEqual(differences);

  const idle = await daemon.agent();
  expect((await daemon.call("policy.replay", { profile, plan: idle.plan.id })).replayed).toBe(0);
  expect((await daemon.cli(["policy", "replay", "--profile", profile])).stdout).toContain("3 of 9 decisions");
  expect((await daemon.cli(["policy", "replay", "--profile", "atuo"])).stderr).toContain(
    'Did you mean "auto"?',
  );
});
