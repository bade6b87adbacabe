// The checkpoints that a merge and a rollback take. They have no job.
import { randomBytes } from "node:crypto";
import type { Transaction } from "../store/store.ts";
import type { Checkpoint } from "../store/tables/stages.ts";

export const isOfJob = ({ job }: Checkpoint): boolean => job !== "";

/** Call this before the operation records its revision. Returns the checkpoint's id. */
export function checkpointBefore(
  tx: Transaction,
  plan: string,
  tool: "plan.merge" | "plan.rollback",
): string {
  const id = `chk_${randomBytes(6).toString("hex")}`;
  const { revision } = tx.plans.get(plan);
  tx.stages.putCheckpoint({ plan, id, job: "", tool, revision, created_ms: Date.now() });
  return id;
}
