import type { OperationRequest } from "../gate/operation-gate.ts";
import type { Applied } from "../protocol/applies.ts";
import type { Transaction } from "../store/store.ts";

/** A rollback or an apply that has been worked out, and has yet to pass the gate. */
export interface PreparedOperation extends Pick<OperationRequest, "covers" | "needsPerson"> {
  /** For an apply: the digests that name it, and what it does. */
  digests?: string[];
  applied?: Applied;
  /** For a rollback: the checkpoint that it takes first. */
  checkpoint?: string;
  /** What an approver is shown. */
  describe(): Promise<object>;
  /** Runs in the commit in which the gate allows the operation. */
  begin(tx: Transaction): void;
  /** Runs once that commit is on disk. */
  finish?(): Promise<void>;
}
