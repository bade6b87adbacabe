// The checkpoints that a merge and a rollback take. They have no job.
import type { Transaction } from "../store/store.ts";
import type { Checkpoint } from "../store/tables/stages.ts";

/** Call this before the operation records its revision. */
export function addCheckpoint(tx: Transaction, checkpoint: Pick<Checkpoint, "plan" | "id" | "tool">): void {
  const { revision } = tx.plans.get(checkpoint.plan);
  tx.stages.putCheckpoint({ ...checkpoint, job: "", revision, created_ms: Date.now() });
}
