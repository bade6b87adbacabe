// biome-ignore-all lint/suspicious/noThenProperty: a rule's field, and never a function
import { expect, test } from "vitest";
import { approve, errorOf, fatesOf, startWith } from "../../support/policy.ts";
import { scratch } from "../../support/system.ts";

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

test("explain takes another profile, with a plan or without, from the operator alone", async () => {
  const daemon = await startWith(["send"]);
  const agent = await daemon.agent({ guardrails: { required_confirmations: ["send"] } });
  const [plan, profile] = [agent.plan.id, await daemon.profile({ guards: { rules } })];
  const rulesOf = async (params) =>
    (await daemon.call("policy.explain", { tool: "send", input: { amount: 500 }, ...params })).rules;
  expect(await rulesOf({ plan, profile })).toEqual(["guardrails.required_confirmations", "guards.rules[0]"]);
  expect(await rulesOf({ plan })).toEqual(["guardrails.required_confirmations"]);
  expect(await rulesOf({ profile })).toEqual(["guards.rules[0]"]);
  expect(await rulesOf({ profile, tool: "sned" })).toEqual(["tool.name"]);
  expect(await rulesOf({ profile, tool: "fs.read" })).toEqual(["tool.input"]);
  expect((await errorOf(rulesOf({}))).message).toBe("plan: is needed, unless profile is given");
  expect((await daemon.cli(["policy", "explain", "send"])).stderr).toContain("--plan ID or --profile NAME");
  expect((await errorOf(agent.call("policy.explain", { plan, tool: "send", profile }))).kind).toBe(
    "forbidden",
  );
});

test("why gives the rule of any refusal, also in a plan that has ended, and replays it", async () => {
  const daemon = await startWith(["send"]);
  const guards = { rules: [...rules, { tool: "send", when: "input.amount > 1000", then: "deny" }] };
  const strict = await daemon.profile({ guards });
  const agent = await daemon.agent({ profile: strict });
  const refused = await agent.submit("send", { amount: 5000 });
  const cut = await agent.submit("send", { amount: 5000, note: "x".repeat(5000) });
  const missing = await agent.submit("sned");
  const denied = await agent.submit("send", { amount: 500 });
  await daemon.call("approval.decide", { id: denied.approval, decision: "deny", reason: "Too much." });
  const approved = await approve(daemon, await agent.submit("send", { amount: 500 }));
  await agent.call("plan.close", { id: agent.plan.id });

  const why = ({ id }, profile) => daemon.call("policy.why", { job: id, profile });
  expect(await why(refused, "auto")).toMatchObject({
    profile: strict,
    input: { amount: 5000 },
    was: { decision: "deny", code: "tool_denied", rules: ["guards.rules[1]"] },
    would_be: { decision: "allow" },
  });
  expect(await why(denied, "auto")).toMatchObject({
    was: { code: "approval_denied", reasons: [expect.stringContaining("Too much.")] },
    asked: { rules: ["guards.rules[0]"] },
    would_be: { decision: "allow" },
  });
  expect((await why(approved)).was.reasons).toEqual(["The operator approved it."]);
  expect((await why(cut, "review")).would_be.decision).toBe("ask");
  expect((await why(cut, strict)).not_replayed).toContain("not kept whole");
  expect((await why(missing, "auto")).not_replayed).toContain("before the profile was asked");

  const unattended = await daemon.agent({ profile: { unattended: true }, workspace: scratch() });
  await unattended.submit("fs.write", { path: "a.txt", content: "a" });
  await errorOf(unattended.call("plan.apply", { id: unattended.plan.id }));
  const [{ seq }] = await daemon.events({ type: "plan.apply_denied" });
  expect((await daemon.call("policy.why", { event: seq, profile: "auto" })).would_be.decision).toBe("ask");
  expect((await daemon.cli(["policy", "why", `${seq}`, "--profile", "ci"])).stdout).toMatch(
    /^An apply was refused.*\n +decision +deny \(approval_unavailable\)\n +thresholds\.apply.*\nUnder ci:\n +decision +allow/,
  );

  for (const [params, message] of [
    [{}, "Name either a job or an event."],
    [{ event: 1 }, "which is no decision"],
    [{ event: seq + 1000 }, "There is no event"],
    [{ event: seq, profile: "atuo" }, 'Did you mean "auto"?'],
  ])
    expect((await errorOf(daemon.call("policy.why", params))).message).toContain(message);
});
