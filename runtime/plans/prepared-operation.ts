import type { OperationRequest } from "../gate/operation-gate.ts";
import type { Transaction } from "../store/store.ts";

/** A rollback or an apply that has been worked out, and has yet to pass the gate. */
export interface PreparedOperation extends Pick<OperationRequest, "covers" | "needsPerson"> {
  /** What an approver is shown. */
  describe(): Promise<object>;
  /** Runs in the commit in which the gate allows the operation. */
  begin(tx: Transaction): void;
  /** Runs once that commit is on disk. */
  finish?(): Promise<void>;
}
