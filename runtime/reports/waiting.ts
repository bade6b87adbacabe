// All that waits for the operator now, however old.
import { LIMITS } from "../base/limits.ts";
import { isoTime } from "../base/time.ts";
import type { Config } from "../config/config.ts";
import { projectOf } from "../config/tiers.ts";
import type { Owner, ReportView } from "../protocol/report.ts";
import type { McpServerView } from "../protocol/shapes.ts";
import type { Standings } from "../sessions/standings.ts";
import type { Store } from "../store/store.ts";
import type { Session } from "../store/tables/sessions.ts";
import { ownerOf, type PlanLister, subjectOfCall } from "./plans.ts";

type Waiting = ReportView["waiting"];

export interface WaitingParts {
  store: Store;
  config: Config;
  standings: Standings;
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

function callView(store: Store, { id, tool, plan, created_ms }: StoredCall, job: string | null) {
  const subject = job === null ? undefined : subjectOfCall(store, job);
  return { id, tool, plan, at: isoTime(created_ms), ...ownerOf(store, plan), subject };
}

function stoppedSessions({ store, config, standings }: WaitingParts) {
  const ownerOfSession = ({ id, name, workspace }: Session): Owner => ({
    session: id,
    session_name: name,
    project: projectOf(config, workspace),
  });
  const blocked = standings.blocked();
  const paused = store.lookups.pausedSessions(LIMITS.report_entries);
  return {
    stopped_sessions: store.lookups.stoppedSessions(LIMITS.report_entries),
    blocked_sessions: blocked
      .slice(0, LIMITS.report_entries)
      .map((it) => ({ ...ownerOfSession(it.session), ...it.blocked })),
    blocked_session_count: blocked.length,
    paused_sessions: paused.map(({ id }) => ownerOfSession(store.sessions.get(id))),
    paused_session_count: paused[0]?.total ?? 0,
  } satisfies Partial<Waiting>;
}

function unfinishedRunOf(
  { wraps }: Store,
  plan: string,
): Waiting["unapplied_plans"][number]["unfinished_run"] {
  const [run] = wraps.latest(plan, 1);
  if (!run || (run.exit_code === 0 && run.end_reason === null)) return undefined;
  return {
    running: run.ended_ms === null,
    exit_code: run.exit_code ?? undefined,
    ended_because: run.end_reason ?? undefined,
  };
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
    if (plan.changed_files > 0 || plan.branches)
      unapplied_plans.push({ ...plan, unfinished_run: unfinishedRunOf(store, id) });
    if (plan.changed_files === 0 && plan.branches) unapplied_plan_count++;
  }
  return { unapplied_plans, unapplied_plan_count };
}

export async function waitingNow(parts: WaitingParts, lister: PlanLister): Promise<Waiting> {
  const { store, unrestored, servers } = parts;
  const { activity, approvals, jobs } = store;
  const limit = LIMITS.report_entries;
  const paused = store.lookups.pausedPlans(limit);
  const unknown = activity.unknownJobs({ limit });
  return {
    approvals: approvals.pending({}, { limit }).rows.map((approval) => ({
      ...callView(store, approval, approval.job),
      kind: approval.kind,
    })),
    approval_count: approvals.countPending(),
    unknown_jobs: unknown.rows
      .flatMap(({ job }) => jobs.find(job) ?? [])
      .map((job) => callView(store, job, job.id)),
    unknown_job_count: unknown.total,
    ...stoppedSessions(parts),
    paused_plans: paused.map(({ id }) => ({ plan: id, ...ownerOf(store, id) })),
    paused_plan_count: paused[0]?.total ?? 0,
    unrestored: [...unrestored].map(([plan, reason]) => ({ plan, ...ownerOf(store, plan), reason })),
    servers: servers.filter(({ state, suspended }) => state === "needs_login" || suspended > 0),
    paused: store.settings.isPaused,
    ...(await unappliedPlans(store, lister)),
  };
}
