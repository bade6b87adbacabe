import { closeApproval } from "../gate/approvals.ts";
import { endGrantsOf } from "../gate/operator-grants.ts";
import type { JobControl } from "../jobs/job-control.ts";
import { notePlansChanged } from "../sessions/ending.ts";
import type { Transaction } from "../store/store.ts";
import { type Plan, type PlanState, subjectOfPlan } from "../store/tables/plans.ts";

export interface Ending {
  state: Exclude<PlanState, "open" | "paused">;
  reason: string;
  context?: object;
}

/** Ends a plan and cancels what it has open. After the commit, call `runtime.release`. */
export function endPlan(tx: Transaction, runtime: JobControl, plan: Plan, ending: Ending): Plan {
  const { state, reason, context } = ending;
  tx.plans.update(plan.id, { state, ended_ms: Date.now() });
  tx.audit.append(`plan.${state}`, subjectOfPlan(plan), { reason, context });
  for (const job of tx.jobs.open.where((open) => open.plan === plan.id)) runtime.cancel(tx, job, reason);
  for (const kind of ["apply", "rollback"] as const) {
    const pending = tx.approvals.pendingOperation(plan.id, kind);
    if (pending) closeApproval(tx, pending, "withdrawn", reason);
  }
  for (const pending of tx.approvals.pendingHosts(plan.session))
    if (pending.plan === plan.id) closeApproval(tx, pending, "withdrawn", reason);
  endGrantsOf(tx, plan.id, reason);
  notePlansChanged(tx, plan.session);
  tx.steps.forgetFailures(plan.id);
  tx.stages.forget(plan.id);
  tx.processes.forgetEnded(plan.id);
  if (plan.workspace !== null) tx.seenFiles.handToSession(plan);
  return tx.plans.get(plan.id);
}
