// All that waits for the operator now, however old.
import { LIMITS } from "../base/limits.ts";
import { isoTime } from "../base/time.ts";
import type { ReportView } from "../protocol/report.ts";
import type { McpServerView } from "../protocol/shapes.ts";
import type { Store } from "../store/store.ts";
import { ownerOf, type PlanLister, shortened } from "./plans.ts";

type Waiting = ReportView["waiting"];

export interface WaitingParts {
  store: Store;
  /** For each plan whose apply or undo could not be taken back, the reason. */
  unrestored: ReadonlyMap<string, string>;
  servers: McpServerView[];
}

interface StoredCall {
  id: string;
  tool: string;
  plan: string;
  created_ms: number;
}

function callView(store: Store, { id, tool, plan, created_ms }: StoredCall, input?: string) {
  const subject = input === undefined ? undefined : shortened(input);
  return { id, tool, plan, at: isoTime(created_ms), ...ownerOf(store, plan), subject };
}

async function unappliedPlans(
  store: Store,
  lister: PlanLister,
): Promise<Pick<Waiting, "unapplied_plans" | "unapplied_plan_count">> {
  const rows = store.lookups.stagedPlans(LIMITS.report_entries);
  const unapplied_plans: Waiting["unapplied_plans"] = [];
  let unapplied_plan_count = rows[0]?.with_files ?? 0;
  for (const { id } of rows) {
    const plan = await lister.current(id);
    if (plan.changed_files > 0 || plan.branches) unapplied_plans.push(plan);
    if (plan.changed_files === 0 && plan.branches) unapplied_plan_count++;
  }
  return { unapplied_plans, unapplied_plan_count };
}

export async function waitingNow(
  { store, unrestored, servers }: WaitingParts,
  lister: PlanLister,
): Promise<Waiting> {
  const { activity, approvals, jobs, lookups } = store;
  const limit = LIMITS.report_entries;
  const unknown = activity.unknownJobs({ limit });
  return {
    approvals: approvals.pending({}, { limit }).rows.map((approval) => ({
      ...callView(store, approval, approval.kind === "call" ? approval.input : undefined),
      kind: approval.kind,
    })),
    approval_count: approvals.countPending(),
    unknown_jobs: unknown.rows
      .flatMap(({ job }) => jobs.find(job) ?? [])
      .map((job) => callView(store, job, job.input)),
    unknown_job_count: unknown.total,
    stopped_sessions: lookups.stoppedSessions(limit),
    unrestored: [...unrestored].map(([plan, reason]) => ({ plan, ...ownerOf(store, plan), reason })),
    servers: servers.filter(({ state, suspended }) => state === "needs_login" || suspended > 0),
    paused: store.settings.isPaused,
    ...(await unappliedPlans(store, lister)),
  };
}
