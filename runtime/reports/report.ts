import { pacer } from "../../sandbox/base/pacer.ts";
import { isoTime } from "../base/time.ts";
import { summaryOf } from "../plans/diff.ts";
import type { ChangeReader } from "../plans/plan-changes.ts";
import type { ReportView } from "../protocol/supervision.ts";
import type { Store } from "../store/store.ts";
import { activitySince, LISTED, totalsView } from "./activity.ts";
import { modelSpendOf } from "./model-spend.ts";

const LISTED_FILES = 20;
const LISTED_RUNS = 5;
const COMMAND_CHARS = 200;

function runsOf({ wraps }: Store, plan: string): ReportView["plans"][number]["runs"] {
  const runs = wraps.ofPlan(plan).slice(-LISTED_RUNS);
  if (runs.length === 0) return undefined;
  return runs.map(({ command, checkpoints, end_reason }) => ({
    command: command.length > COMMAND_CHARS ? `${command.slice(0, COMMAND_CHARS).toWellFormed()}…` : command,
    checkpoints,
    ended_because: end_reason ?? undefined,
  }));
}

/** What was done, changed, spent and refused since then, and all that waits now, however old. */
export async function reportSince(
  store: Store,
  changes: ChangeReader,
  since_ms: number,
): Promise<ReportView> {
  const { activity, approvals, jobs, plans, sessions } = store;
  const heading = (id: string) => {
    const { session, state, changed_files } = plans.get(id);
    return { id, session, session_name: sessions.get(session).name, state, changed_files };
  };
  const { series: _, ...totals } = activitySince(store, since_ms);
  const active = activity.byPlan(since_ms, LISTED);
  const unknown = activity.unknownJobs({ limit: LISTED });
  const report: ReportView = {
    ...totals,
    tools: activity.byTool(since_ms, LISTED).map((row) => ({ tool: row.tool, ...totalsView(row) })),
    models: store.modelUsage.fromMinute(since_ms, LISTED).map(modelSpendOf),
    plans: active.map((row) => ({
      ...heading(row.plan),
      ...totalsView(row),
      files: [],
      runs: runsOf(store, row.plan),
    })),
    plan_count: active[0]?.plans ?? 0,
    warnings: activity.warnings(since_ms, LISTED),
    waiting: {
      approvals: approvals
        .pending({}, { limit: LISTED })
        .rows.map(({ id, tool, plan, created_ms }) => ({ id, tool, plan, at: isoTime(created_ms) })),
      approval_count: approvals.countPending(),
      unknown_jobs: unknown.rows
        .flatMap(({ job }) => jobs.find(job) ?? [])
        .map(({ id, tool, plan, created_ms }) => ({ id, tool, plan, at: isoTime(created_ms) })),
      unknown_job_count: unknown.total,
      unapplied_plans: activity.unappliedPlans(LISTED).map(heading),
      stopped_sessions: activity.stoppedSessions(LISTED),
    },
  };
  // These warnings have no rule to name: the reason of the latest one says what to look at.
  for (const warning of report.warnings.filter(({ rule }) => rule === "")) {
    const { plan, type } = warning;
    for await (const row of store.audit.scan(
      { plan, type },
      { after: 0, through: store.audit.head.seq },
      "DESC",
    )) {
      warning.reason = row.reason ?? undefined;
      break;
    }
  }
  const pace = pacer();
  for (const view of report.plans) {
    const plan = plans.get(view.id);
    // A plan that changes no file may still have commits.
    if (plan.changed_files > 0 || plan.revision > 0)
      Object.assign(view, await summaryOf(await changes.of(plan), LISTED_FILES));
    await pace();
  }
  return report;
}
