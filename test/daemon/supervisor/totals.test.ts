import * as fc from "fast-check";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon } from "../../support/daemon.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { agentIn } from "../../support/workspace.ts";

const since = "2000-01-01T00:00:00Z";
const MANY = LIMITS.report_entries + 5;
const TOOLS = {
  paid: tool({ cost: 0.01, idempotent: true }),
  nosy: {
    code: "export const execute = (_, ctx) => ctx.fs.read('notes.txt').catch(() => null);",
  },
};

/** In millionths, which add up exactly. */
const sum = (rows, field) => rows.reduce((all, row) => all + Math.round((row?.[field] ?? 0) * 1e6), 0) / 1e6;

const amount = fc.integer({ min: 1, max: 4_200_000 }).map((micros) => micros / 1e6);
const deed = fc.oneof(
  amount.map((usd) => (agent) => agent.submit("paid", { usd })),
  amount.map((usd) => (agent) => agent.submit("paid", { usd, fail: 1, retryable: true })),
  fc.constant((agent) => agent.submit("paid", { fail: 9 })),
  fc.constant((agent) => agent.submit("nosy")),
  amount.map(
    (usd) => (agent) => agent.call("cost.record", { plan: agent.plan.id, amount: usd, label: "gpu" }),
  ),
);

async function expectPartsToAddUp(daemon) {
  const { spend, jobs } = await daemon.call("status");
  const [activity, report] = await Promise.all(
    ["get", "report"].map((it) => daemon.call(`activity.${it}`, { since })),
  );
  const ended = sum(
    Object.values(report.jobs).map((count) => ({ count })),
    "count",
  );
  const totals = { jobs: ended, failed: jobs.failed + jobs.unknown, denied: jobs.denied, spent: spend.total };
  expect(jobs).toMatchObject(report.jobs);
  for (const [name, rows] of Object.entries({
    series: activity.series,
    plans: [...report.plans, report.other_plans],
    projects: [...report.projects, report.other_projects],
    tools: [...report.tools, report.other_tools, ...report.recorded, report.other_recorded],
  }))
    for (const [field, total] of Object.entries(totals))
      expect(sum(rows, field), `${field} of ${name}`).toBe(total);

  const refused = (await daemon.events()).filter(({ result }) => result === "denied").length;
  for (const { spent, refusal_count, refusals, other_rules, refusals_by_type } of [activity, report]) {
    expect([spent, refusal_count, sum([...refusals, other_rules], "count")]).toEqual([
      spend.total,
      refused,
      refused,
    ]);
    expect(Object.values(refusals_by_type).reduce((all, count) => all + count, 0)).toBe(refused);
  }
  for (const by of ["session", "plan", "tool", "day"])
    for (const limit of [1, 7, 1000]) {
      const { rows, other_rows, total } = await daemon.call("cost.report", { by, limit });
      expect([total, sum([...rows, other_rows], "spent")], `${by} ${limit}`).toEqual([
        spend.total,
        spend.total,
      ]);
    }
  return report;
}

test("the parts add up to their totals, and a change stays in sight, however many plans follow it", async () => {
  const daemon = await startDaemon({ tools: TOOLS });
  const first = await agentIn(daemon, scratch(), { name: "first" });
  await first.write("kept.txt", "text\n");
  await first.apply();

  // Each agent has a project, a rule, a tool's name and a label of its own, so that every list is cut in the end.
  const rules = Array.from({ length: MANY }, (_, n) => ({
    tool: "paid",
    when: `has(input.rule) && input.rule == ${n}.0`,
    // biome-ignore lint/suspicious/noThenProperty: a rule names its outcome so
    then: "deny",
  }));
  const profile = await daemon.profile({ guards: { rules }, safety: { max_retries_per_step: 0 } });
  const nights = await fc.sample(fc.tuple(amount, fc.array(deed, { maxLength: 3 })), {
    seed: 17,
    numRuns: MANY,
  });
  for (const [n, [usd, deeds]] of nights.entries()) {
    const agent = await daemon.agent({ profile, workspace: scratch() });
    await agent.submit("paid", { rule: n });
    await agent.submit(`missing${n}`);
    for (const act of deeds) await act(agent);
    await agent.call("cost.record", { plan: agent.plan.id, amount: usd, label: `label ${n}` });
    if (n % 20 === 0) await expectPartsToAddUp(daemon);
  }
  const report = await expectPartsToAddUp(daemon);
  expect(report.refusal_count).toBeGreaterThan(report.jobs.denied);
  for (const list of ["plans", "projects", "tools", "recorded", "refusals"])
    expect(report[list].length, list).toBe(LIMITS.report_entries);
  expect(report).toMatchObject({
    plan_count: MANY + 1,
    changes: [{ id: first.id, files: [{ path: "kept.txt" }] }],
  });
  expect(report.plans.map(({ id }) => id)).toContain(first.id);

  const { stdout } = await daemon.cli(["report"]);
  expect(stdout).toMatch(/## Changed\n.*`first`: 1 file was applied.*added `kept.txt`.*## Spend/s);
  for (const rest of [
    "6 other projects",
    "other tools",
    "6 other labels",
    "other rules",
    "Not listed: 6 more plans",
  ])
    expect(stdout).toContain(rest);
});
