import { expect, test } from "vitest";
import { approve, errorOf, fatesOf, startWith } from "../../support/policy.ts";
import { scratch } from "../../support/system.ts";

const ENTRY = {
  timestamp: "2026-01-02T03:04:05Z",
  event_type: "job.denied",
  guard_name: "guards.tool_denylist",
  result: "denied",
  reason: "No.",
  context: { tool: "rm" },
};

const exportOf = async (daemon, { plan }) => (await daemon.call("plan.export", { id: plan.id })).metadata;
const importInto = (daemon, { plan }, metadata) => daemon.call("plan.import", { id: plan.id, metadata });

test("an export holds the guardrails and every decision, and another plan takes it up", async () => {
  const daemon = await startWith(["paid", "guarded"]);
  const guardrails = { max_steps: 9, tool_budget: 1, required_confirmations: ["pay.*"] };
  const source = await daemon.agent({ guardrails });
  await fatesOf(daemon, source, ["paid", "paid"]);
  await approve(daemon, await source.submit("guarded"));

  const { stdout, json } = await daemon.cli(["plan", "export", source.plan.id]);
  const { autonomy_guardrails, guardrail_audit_trail: trail } = json.metadata;
  expect(autonomy_guardrails).toMatchObject({ ...guardrails, step_count: 2, budget_spent: 1 });
  expect(trail).toMatchObject({ allowed_count: 2, denied_count: 1 });
  expect(trail.entries.map(({ event_type, guard_name, result }) => [event_type, guard_name, result])).toEqual(
    [
      ["job.admitted", "thresholds.read_call", "allowed"],
      ["budget.warning", "guardrails.tool_budget", "warning"],
      ["job.denied", "guardrails.tool_budget", "denied"],
      ["approval.requested", "tool.requires_approval", "asked"],
      ["approval.approved", "approval", "approved"],
      ["job.admitted", "approval", "allowed"],
    ],
  );
  for (const entry of trail.entries) expect(Object.keys(entry)).toEqual(Object.keys(ENTRY));

  const target = await daemon.agent();
  const before = await daemon.events();
  const cwd = scratch({ "plan.json": stdout });
  expect(await daemon.cli(["plan", "import", target.plan.id, "plan.json"], { cwd })).toMatchObject({
    code: 0,
  });
  expect((await daemon.events()).slice(0, before.length)).toEqual(before);
  expect(await daemon.events({ plan: target.plan.id, type: "job.admitted" })).toEqual([]);
  expect(await exportOf(daemon, target)).toMatchObject({
    autonomy_guardrails,
    guardrail_audit_trail: {
      ...trail,
      entries: trail.entries.map((entry) => ({ ...entry, imported: true })),
    },
  });
  expect(await fatesOf(daemon, target, ["paid"])).toEqual(["budget_exceeded"]);
});

test("either key may be absent, and a fault in one leaves both unwritten", async () => {
  const daemon = await startWith([]);
  const agent = await daemon.agent({ guardrails: { tool_budget: 3 } });
  const state = async () => [await exportOf(daemon, agent), await daemon.events()];
  const before = await state();
  const good = { autonomy_guardrails: { max_steps: 1 }, guardrail_audit_trail: { entries: [ENTRY] } };
  for (const fault of [
    { guardrail_audit_trail: { entries: [ENTRY, { ...ENTRY, timestamp: "yesterday" }] } },
    { guardrail_audit_trail: { entries: [{ ...ENTRY, result: "maybe" }] } },
    { guardrail_audit_trail: { entries: [ENTRY], denied_count: 0 } },
    { guardrail_audit_trail: { entries: "none" } },
    { autonomy_guardrails: { budget_spent: -1 } },
    { autonomy_guardrails: { max_step: 1 } },
  ]) {
    const error = await errorOf(importInto(daemon, agent, { ...good, ...fault }));
    expect(error).toMatchObject({ kind: "invalid_params" });
  }
  const cwd = scratch({
    "m.yaml": "autonomy_guardrails: { max_steps: 1 }\nguardrail_audit_trail:\n  entries: 3",
  });
  expect((await daemon.cli(["plan", "import", agent.plan.id, "m.yaml"], { cwd })).stderr).toMatch(
    /^m.yaml:3: /,
  );
  const byAgent = await errorOf(agent.call("plan.import", { id: agent.plan.id, metadata: good }));
  expect(byAgent).toMatchObject({ kind: "forbidden" });
  await importInto(daemon, agent, {});
  expect(await state()).toEqual(before);

  const claimed = { ...ENTRY, imported: false, context: { imported: false } };
  await importInto(daemon, agent, { guardrail_audit_trail: { entries: [claimed] } });
  await importInto(daemon, agent, { autonomy_guardrails: { max_steps: 1 } });
  expect(await exportOf(daemon, agent)).toMatchObject({
    autonomy_guardrails: { max_steps: 1, tool_budget: 3 },
    guardrail_audit_trail: { entries: [{ imported: true, context: { imported: true } }] },
  });
});

test("an import gives back no money and no step, and does not loosen the action's guardrails", async () => {
  const config = { actions: { small: { guardrails: { tool_budget: 1 } } } };
  const daemon = await startWith(["paid"], { config });
  const agent = await daemon.agent({ action: "small" });
  await agent.submit("paid");
  const autonomy_guardrails = { tool_budget: 100, budget_spent: 0, step_count: 0 };
  expect(await importInto(daemon, agent, { autonomy_guardrails })).toMatchObject({
    spent: 1,
    steps: 1,
    guardrails: { tool_budget: 1 },
  });
  expect((await agent.call("session.get")).spent).toBe(1);
  expect(await fatesOf(daemon, agent, ["paid"])).toEqual(["budget_exceeded"]);
});

test("a long trail comes in pages, each of which can be imported", async () => {
  const daemon = await startWith([]);
  const [source, target] = [await daemon.agent(), await daemon.agent()];
  // JSON doubles each of these characters.
  const entries = [0, 1, 2].map((n) => ({ ...ENTRY, reason: '"'.repeat(500_000), context: { n } }));
  for (let copy = 0; copy < 3; copy++)
    await importInto(daemon, source, { guardrail_audit_trail: { entries } });
  const pages = [];
  for (let cursor = 0; cursor !== undefined; ) {
    const { metadata, next_cursor } = await daemon.call("plan.export", { id: source.plan.id, cursor });
    await importInto(daemon, target, metadata);
    pages.push(metadata.guardrail_audit_trail.entries.map(({ context }) => context.n));
    cursor = next_cursor;
  }
  expect(pages.length).toBeGreaterThan(1);
  expect(pages.flat()).toEqual([0, 1, 2, 0, 1, 2, 0, 1, 2]);
});
