// What is done with a plan when its wrapped program has ended.

import type { Logger } from "pino";
import type { PlanJails } from "../jails/plan-jails.ts";
import type { Processes } from "../jails/processes.ts";
import type { JobControl } from "../jobs/job-control.ts";
import { endPlan } from "../plans/end.ts";
import type { ChangeReader } from "../plans/plan-changes.ts";
import { markRevoked } from "../sessions/ending.ts";
import type { Store, Transaction } from "../store/store.ts";
import { subjectOfPlan } from "../store/tables/plans.ts";
import type { WrapRow } from "../store/tables/wraps.ts";

export interface EndingParts {
  store: Store;
  log: Logger;
  changes: ChangeReader;
  jails: PlanJails;
  processes: Processes;
  runtime: JobControl;
}

export interface RunEnd {
  exit_code: number | null;
  reason: string | undefined;
  blocked_hosts: string[];
}

export function recordEnd(tx: Transaction, { process, plan, job }: WrapRow, end: RunEnd): void {
  const { exit_code, reason, blocked_hosts } = end;
  tx.wraps.end(process, exit_code, reason ?? null, blocked_hosts);
  const subject = { ...subjectOfPlan(tx.plans.get(plan)), job };
  tx.audit.append("wrap.ended", subject, { reason, context: { process, exit_code, blocked_hosts } });
}

/** Whether ending the plan would lose nothing. On doubt it would. */
export async function holdsNothing(
  { store, changes, jails, processes }: EndingParts,
  id: string,
): Promise<boolean> {
  const plan = store.plans.get(id);
  const isBusy = (): boolean =>
    store.jobs.open.of(id).jobs > 0 || processes.hasProcesses(id) || jails.filesOf(id)?.isBehind === true;
  if (isBusy()) return false;
  const { fileChanges, branches, commit_warnings } = await changes.of(plan);
  const isUnchanged = fileChanges.length + branches.length + commit_warnings.length === 0;
  return isUnchanged && !isBusy() && store.plans.get(id).revision === plan.revision;
}

/** Ends a plan that `toolward wrap` made, and its session. The jail and the stage are removed in the background. */
export function closeOwnPlan(
  tx: Transaction,
  { runtime, log }: EndingParts,
  id: string,
  state: "closed" | "cancelled",
): void {
  const plan = tx.plans.get(id);
  const { session } = plan;
  if (plan.ended_ms !== null || tx.sessions.get(session).made_by !== "wrap") return;
  const ended = endPlan(tx, runtime, plan, { state, reason: "Its wrapped program changed nothing." });
  tx.afterCommit(
    () => void runtime.release(ended).catch((err) => log.warn({ err }, "could not remove a plan's jail")),
  );
  if (tx.plans.liveOf(session).length > 0) return;
  markRevoked(tx, session);
  tx.seenFiles.forget(session);
}
