// biome-ignore-all lint/suspicious/noThenProperty: a rule's field, and never a function
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { withDeadline } from "../../../runtime/base/deadline.ts";
import { Policy } from "../../../runtime/policy/policy.ts";
import { CONDITIONS, confidence, decide } from "./reference-model.ts";

const oneOf = fc.constantFrom;
const upTo = (max) => fc.integer({ min: 0, max });
const record = (fields) => fc.record(fields, { noNullPrototype: true });
/** Most settings are mostly off, or few cases would get past the first checks. */
const rarely = (arbitrary, otherwise) =>
  fc.oneof({ weight: 6, arbitrary: fc.constant(otherwise) }, { weight: 1, arbitrary });
const seldomTrue = rarely(fc.constant(true), false);
const limit = (max) => rarely(upTo(max), null);

const glob = oneOf("*", "pay.*", "pay.card", "*.read", "fs.*", "mail", "shell.exec");
const globs = fc.array(glob, { maxLength: 2 });
const category = oneOf("files", "money");
const threshold = oneOf(0, 0, 0, 0.41, 0.53, 0.6, 0.65, 0.7, 1);
const rule = record({
  tool: glob,
  when: oneOf(...Object.keys(CONDITIONS)),
  then: oneOf("ask", "deny"),
});

const scenes = record({
  unattended: seldomTrue,
  thresholds: record({
    start_execute: threshold,
    read_call: threshold,
    write_call: threshold,
    external_call: threshold,
  }),
  safety: record({
    require_sandbox: fc.boolean(),
    require_checkpoints: fc.boolean(),
    allow_unsafe_tools: fc.boolean(),
    require_human_approval: seldomTrue,
    allowed_skill_categories: rarely(fc.array(category, { maxLength: 2 }), []),
    max_cost_per_plan: limit(20),
    max_total_cost: limit(20),
    max_retries_per_step: upTo(4),
  }),
  guards: record({
    hidden_paths: rarely(fc.constant([".env"]), []),
    tool_denylist: rarely(globs, []),
    tool_allowlist: rarely(globs, null),
    max_tool_calls_per_step: limit(4),
    max_total_cost: limit(20),
    require_approval_for_writes: seldomTrue,
    rules: fc.oneof(fc.constant([]), fc.array(rule, { maxLength: 3 })),
  }),
  guardrails: record({
    max_steps: limit(4),
    tool_budget: limit(20),
    required_confirmations: rarely(globs, []),
    max_wall_clock_s: limit(4),
  }),
  tool: record({
    name: oneOf(
      "pay.card",
      "pay.bank.read",
      "payXcard",
      "fs.read",
      "mail",
      "shell.start",
      "shell.read",
      "agent.Bash",
      "agent.Read",
      "agent.apply_patch",
      "agent.New",
    ),
    category,
    runtime: rarely(fc.constant("worker"), "isolate"),
    effect: oneOf("read", "write", "external"),
    unsafe: seldomTrue,
    requires_approval: seldomTrue,
    cost: upTo(7),
  }),
  input: oneOf({}, { amount: 100 }, { amount: 100.5 }, { amount: "7" }, { amount: 3, constructor: 1 }),
  can_checkpoint: rarely(fc.constant(false), true),
  phase: oneOf("strategize", "execute"),
  elapsed_s: upTo(4),
  steps: upTo(3),
  step: fc.oneof(
    fc.constant({ is_new: true, is_retry: false, calls: 0, retries: 0 }),
    record({ is_new: fc.constant(false), is_retry: fc.boolean(), calls: upTo(3), retries: upTo(3) }),
  ),
  used: record({ plan: upTo(7), session: upTo(7), day: upTo(7) }),
  caps: record({ session: limit(20), day: limit(20) }),
  breaker_open: seldomTrue,
  approved: seldomTrue,
  granted: fc.boolean(),
  record: fc.tuple(upTo(50), upTo(50), upTo(12), upTo(60)).map(([successes, failures, plans, files]) => ({
    successes,
    jobs: successes + failures,
    applied_plans: plans,
    changed_files: files,
  })),
  // A plan cannot have taken more steps than it may.
}).map((scene) => ({ ...scene, steps: Math.min(scene.steps, scene.guardrails.max_steps ?? Infinity) }));

const usd = (cents) => (cents === null ? null : cents / 100);
const micros = (cents) => (cents === null ? null : cents * 10_000);

function askPolicy({ unattended, thresholds, safety, guards, guardrails, tool, step, used, caps, ...scene }) {
  const profile = {
    name: "generated",
    unattended,
    thresholds,
    safety: {
      ...safety,
      max_cost_per_plan: usd(safety.max_cost_per_plan),
      max_total_cost: usd(safety.max_total_cost),
    },
    guards: { ...guards, max_total_cost: usd(guards.max_total_cost) },
  };
  const facts = {
    ...tool,
    cost: micros(tool.cost),
    unsandboxed: tool.runtime === "worker" ? "a worker" : null,
    uncheckpointed: tool.effect === "write" && !scene.can_checkpoint ? "no stage" : null,
  };
  const counters = {
    phase: scene.phase,
    elapsed_ms: scene.elapsed_s * 1000,
    steps: scene.steps + +step.is_new,
    step_calls: step.calls + 1,
    step_retries: step.is_retry ? step.retries + 1 : 0,
    plan_micros: micros(used.plan),
    session_micros: micros(used.session),
    day_micros: micros(used.day),
    session_cap: micros(caps.session),
    day_cap: micros(caps.day),
    breaker_open: scene.breaker_open,
    tool_jobs: scene.record.jobs,
    tool_successes: scene.record.successes,
    applied_plans: scene.record.applied_plans,
    changed_files: scene.record.changed_files,
  };
  const policy = new Policy(
    profile,
    { ...guardrails, tool_budget: usd(guardrails.tool_budget) },
    withDeadline,
  );
  return {
    decision: policy.decideCall(
      facts,
      scene.input,
      counters,
      scene.approved ? "approval" : scene.granted ? "grant" : undefined,
    ),
    isListedAsRefused: policy.refusalOf(facts) !== undefined,
  };
}

test("the policy agrees with the reference model on 10,000 cases, which reach every answer", async () => {
  const reached = {};
  await fc.assert(
    fc.property(scenes, (scene) => {
      const { decision, isListedAsRefused } = askPolicy(scene);
      const answer = decide(scene);
      expect(decision.code ?? (decision.rule === "grant" ? "granted" : decision.verdict)).toBe(answer);
      if (decision.verdict !== "deny") expect(decision.confidence).toBeCloseTo(confidence(scene), 8);
      // An unattended plan never has an approval, and so never passes a start_execute of 1.
      const isPossible = !scene.unattended || (!scene.approved && scene.phase === "strategize");
      if (isListedAsRefused && isPossible) expect(decision.verdict).toBe("deny");
      reached[answer] = (reached[answer] ?? 0) + 1;
    }),
    { numRuns: 10_000, seed: 3 },
  );
  expect(Object.keys(reached).sort()).toEqual([
    "allow",
    "approval_unavailable",
    "ask",
    "breaker_open",
    "budget_exceeded",
    "call_limit",
    "category_not_allowed",
    "checkpoint_required",
    "granted",
    "retry_limit",
    "sandbox_required",
    "step_limit",
    "tool_denied",
    "tool_not_allowed",
    "unsafe_tool",
    "wall_clock_limit",
  ]);
  expect(Math.min(...Object.values(reached))).toBeGreaterThan(50);
});
