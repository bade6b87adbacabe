import { pacer } from "../../sandbox/base/pacer.ts";
import { LIMITS } from "../base/limits.ts";
import { toUsd } from "../base/money.ts";
import { isoTime } from "../base/time.ts";
import type { ChangeReader } from "../plans/plan-changes.ts";
import type { ReportView } from "../protocol/report.ts";
import type { Store } from "../store/store.ts";
import type { ActivityTotals, Group } from "../store/tables/activity.ts";
import { totalsSince, totalsView, withSumsLocked } from "./activity.ts";
import { ownerOf, PlanLister, shortened } from "./plans.ts";
import { type RefusedHostParts, refusedHostsSince } from "./refusals.ts";
import { modelSpendOf, modelsAsGroups, otherSpendOf } from "./spend.ts";
import { type WaitingParts, waitingNow } from "./waiting.ts";

const LISTED_RUNS = 5;
const LISTED_APPLIES = 5;

const otherWorkOf = (rest: (ActivityTotals & { entries: number }) | undefined): ReportView["other_tools"] =>
  rest && { entries: rest.entries, ...totalsView(rest) };

/** Each list reads all the period's sums, so other work runs between them. */
async function sumsSince(store: Store, since_ms: number) {
  const { activity, modelUsage } = store;
  const pace = pacer();
  const models = modelUsage.fromMinute(since_ms, LIMITS.report_entries);
  const totals = totalsSince(store, since_ms);
  await pace();
  const active = activity.byPlan(since_ms, LIMITS.report_entries);
  await pace();
  const projects = activity.byProject(since_ms, LIMITS.report_entries);
  await pace();
  const tools = activity.byTool(since_ms, LIMITS.report_entries);
  await pace();
  const { rows: labels, rest } = activity.byLabel(since_ms, LIMITS.report_entries);
  const sums = {
    ...totals,
    plan_count: active.rows.length + (active.rest?.entries ?? 0),
    other_plans: otherWorkOf(active.rest),
    projects: projects.rows.map((row) => ({ project: row.key, ...totalsView(row) })),
    other_projects: otherWorkOf(projects.rest),
    tools: tools.rows.map((row) => ({ tool: row.key, ...totalsView(row) })),
    other_tools: otherWorkOf(tools.rest),
    recorded: labels.map(({ key, events, micros }) => ({
      label: key,
      charges: events,
      spent: toUsd(micros),
    })),
    other_recorded: rest && { entries: rest.entries, charges: rest.events, spent: toUsd(rest.micros) },
    models: models.map(modelSpendOf),
    other_models: otherSpendOf(modelsAsGroups(models)),
  } satisfies Partial<ReportView>;
  return { sums, active: active.rows };
}

function warningsSince(store: Store, since_ms: number): Pick<ReportView, "warnings" | "warning_count"> {
  const rows = store.activity.warnings(since_ms, LIMITS.report_entries);
  const warnings = rows.map(({ type, rule, plan, count, last_seq }) => {
    const reason = store.lookups.event(last_seq)?.reason ?? undefined;
    return { type, rule, plan, ...ownerOf(store, plan), count, reason };
  });
  return { warnings, warning_count: rows[0]?.total ?? 0 };
}

function runsOf({ wraps }: Store, plan: string): Pick<ReportView["plans"][number], "runs" | "run_count"> {
  const all = wraps.ofPlan(plan);
  const runs = all.slice(-LISTED_RUNS).map(({ command, checkpoints, exit_code, end_reason }) => ({
    command: shortened(command),
    checkpoints,
    exit_code: exit_code ?? undefined,
    ended_because: end_reason ?? undefined,
  }));
  return all.length > 0 ? { runs, run_count: all.length } : {};
}

function appliesOf(
  { lookups }: Store,
  plan: string,
): Pick<ReportView["changes"][number], "applies" | "apply_count"> {
  const rows = lookups.appliesOf(plan, LISTED_APPLIES).reverse();
  const applies = rows.map(({ at_ms, type, files, branches }) => ({
    at: isoTime(at_ms),
    type,
    files,
    branches: JSON.parse(branches),
  }));
  return { applies, apply_count: rows[0]?.total ?? 0 };
}

const latestFirst = (a: Group, b: Group): number =>
  b.last_ms - a.last_ms || b.jobs - a.jobs || (a.key < b.key ? -1 : 1);

/** What was done, changed, spent and refused since then, and all that waits now, however old. */
export async function reportSince(
  parts: WaitingParts & RefusedHostParts & { changes: ChangeReader },
  since_ms: number,
): Promise<ReportView> {
  const { store } = parts;
  const lister = new PlanLister(store, parts.changes);
  const { sums, active } = await withSumsLocked(store, () => sumsSince(store, since_ms));
  const applied = store.lookups.appliedPlans(since_ms, LIMITS.report_entries);
  const report: ReportView = {
    ...sums,
    ...refusedHostsSince(parts, since_ms),
    ...warningsSince(store, since_ms),
    waiting: await waitingNow(parts, lister),
    changes: [],
    change_count: applied[0]?.total ?? 0,
    plans: [],
    unfinished_run_count: store.wraps.countUnfinished(since_ms),
  };
  for (const { plan } of applied)
    report.changes.push({ ...(await lister.applied(plan)), ...appliesOf(store, plan) });
  for (const row of active.sort(latestFirst))
    report.plans.push({ ...(await lister.current(row.key)), ...totalsView(row), ...runsOf(store, row.key) });
  return report;
}
