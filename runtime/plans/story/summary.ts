// A plan in a few words: what it did last, and what it waits for.

import { LIMITS } from "../../base/limits.ts";
import type { PlanView } from "../../protocol/shapes.ts";
import type { PlanSummary, StoryRow } from "../../protocol/story.ts";
import type { Store } from "../../store/store.ts";
import type { Waits } from "../../store/tables/plan-waits.ts";
import type { Plan } from "../../store/tables/plans.ts";
import { filesOf, StoryRows } from "./rows.ts";

/** How far back a summary looks, in revisions and in lists of events. */
const LOOKS = 20;
const NAMED_FILES = 3;

function lastJobOf(store: Store, plan: Plan, story: StoryRows): StoryRow | undefined {
  const lists = store.story.events(plan.id, { after: 0, through: store.audit.head.seq }, "DESC").take(LOOKS);
  return lists
    .flatMap((events) => events.values().map((event) => story.of(event)))
    .find((row) => row?.type === "job" && !row.parent && !row.is_model_request);
}

function recentFilesOf(store: Store, plan: Plan, story: StoryRows): string[] {
  const latest = [...store.story.summariesThrough(plan.id).take(LOOKS)];
  // What came before a partial apply may be in the workspace, and no longer among the plan's changes.
  const applied = plan.state === "applied" ? -1 : latest.findIndex(({ cause }) => cause === "transfer");
  const paths = latest
    .slice(0, applied < 0 ? undefined : applied)
    .filter(({ revision, same_as }) => same_as === null && story.isInEffect(revision))
    .flatMap((summary) => filesOf(summary).listed.flatMap(({ path, files }) => (files ? [] : path)));
  return [...new Set(paths)].slice(0, NAMED_FILES);
}

export function summaryOf(
  store: Store,
  plan: Plan,
  waits: Waits | undefined,
): Omit<PlanSummary, keyof PlanView> {
  const story = new StoryRows(store, plan);
  const run = store.wraps.ofPlan(plan.id).at(-1);
  const last = lastJobOf(store, plan, story);
  const processes = store.processes.latestOf(plan.id, LIMITS.processes_per_plan);
  return {
    project: plan.project || null,
    is_session_paused: Boolean(store.sessions.get(plan.session).paused),
    is_partly_applied:
      plan.state !== "applied" && store.transfers.of(plan.id).some(({ state }) => state === "applied"),
    as_of: plan.revision,
    wrapped_command: run?.command,
    last_job:
      last && last.id === run?.job
        ? { ...last, exit_code: run.exit_code ?? undefined, reason: run.end_reason ?? undefined }
        : last,
    recent_files: recentFilesOf(store, plan, story),
    waiting: {
      call: waits?.call ?? 0,
      apply: waits?.apply ?? 0,
      rollback: waits?.rollback ?? 0,
      host: waits?.host ?? 0,
    },
    unknown_jobs: waits?.unknown ?? 0,
    running_jobs: store.jobs.open.of(plan.id).running,
    running_processes: processes.filter(({ ended_ms }) => ended_ms === null).length,
  };
}
