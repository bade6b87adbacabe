// Works out what came of each decision.
import { messageOf } from "../base/errors.ts";
import { isPaused } from "../gate/operation-gate.ts";
import type { OperationResult, PlanOperations } from "../plans/operations.ts";
import type { Outcome } from "../protocol/approval-outcomes.ts";
import type { Store } from "../store/store.ts";
import type { Approval } from "../store/tables/approvals.ts";
import { failureOf } from "../store/tables/job.ts";

const done = (message: string): Outcome => ({ result: "done", message });

export const failedOutcome = (error: unknown): Outcome => ({ result: "failed", message: messageOf(error) });

const askedAgain = (what: string, next_approval: string): Outcome => ({
  result: "asks_again",
  message: `${what} has changed since it asked, so nothing was done. It asks again.`,
  next_approval,
});

/** For a denial, a host or a call. It must be read in the commit that decided, before the job moves on. */
export function outcomeOfDecision(store: Store, approval: Approval, decision: "approve" | "deny"): Outcome {
  if (decision === "deny") return done("Denied.");
  if (approval.kind === "host") return done(`The session can now reach ${approval.covers}.`);
  const job = store.jobs.find(approval.job ?? "");
  if (job?.state === "awaiting_approval" && job.approval) return askedAgain("The tool", job.approval);
  if (job && job.ended_ms !== null)
    return { result: "refused", message: `The call was refused all the same: ${failureOf(job)?.message}` };
  if (!isPaused(store, store.plans.get(approval.plan))) return done("The call goes ahead.");
  return { ...done("The call will run when the pause ends."), paused: true };
}

/** Carries out an approved apply or rollback. */
export async function carryOut(
  operations: PlanOperations,
  approval: Approval,
  reason: string | null,
): Promise<Outcome> {
  const result = await operations.approve(approval, reason);
  return result.approval ? askedAgain("The plan", result.approval.id) : done(wordsFor(result));
}

function wordsFor({ applied, stopped_processes }: OperationResult): string {
  const stopped = stopped_processes.length > 0 ? ["Its background processes were stopped."] : [];
  if (!applied) return ["The plan is rolled back.", ...stopped].join(" ");
  const { files, branches, warnings } = applied;
  return [
    "The plan's changes are applied.",
    ...(files > 0 ? [`Files changed in the workspace: ${files}.`] : []),
    ...(branches.length > 0 ? [`New branches: ${branches.join(", ")}.`] : []),
    ...warnings,
    ...stopped,
  ].join(" ");
}
