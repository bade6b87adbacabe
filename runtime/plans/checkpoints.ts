import { quote, RequestError } from "../base/errors.ts";
import { AGENT_PREFIX } from "../policy/client-tools.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { Checkpoint } from "../store/tables/stages.ts";

/** For a merge, a rollback or a timer, which have no job. Call this before the operation records its revision. */
export function addCheckpoint(tx: Transaction, checkpoint: Pick<Checkpoint, "plan" | "id" | "tool">): void {
  const { revision } = tx.plans.get(checkpoint.plan);
  tx.stages.putCheckpoint({ ...checkpoint, job: "", revision, created_ms: Date.now() });
}

/** A stored checkpoint is the state before something. The state after a step has none, and is named by its revision. */
export const checkpointOfRevision = (revision: number): string => `rev_${revision}`;

export function revisionOfCheckpoint(store: Store, plan: Plan, id: string): number {
  const named = /^rev_(0|[1-9]\d*)$/.exec(id)?.[1];
  const revision = named === undefined ? store.stages.revisionOfCheckpoint(plan.id, id) : Number(named);
  if (revision === undefined || revision > plan.revision || plan.workspace === null)
    throw new RequestError("not_found", `The plan has no checkpoint ${quote(id)}.`);
  return revision;
}

/** The job that last let a wrapped client write, unless something else has changed the stage since. */
export function lastAgentJob(store: Store, plan: string): string | undefined {
  // A job that has just begun has its checkpoint already, and waits for the earlier writes to be staged.
  const last = store.stages.lastCheckpoints(plan, 2).find(({ job }) => !store.jobs.open.get(job));
  return last?.tool.startsWith(`${AGENT_PREFIX}.`) ? last.job : undefined;
}
