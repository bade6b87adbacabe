import type { Logger } from "pino";
import { type SparedChanges, spareHiddenFiles } from "../../sandbox/files/apply/hidden-folders.ts";
import { ConflictError, Transfer } from "../../sandbox/files/apply/transfer.ts";
import type { FileChange } from "../../sandbox/files/changes/changes.ts";
import { reversed } from "../../sandbox/files/changes/file-changes.ts";
import { isWithin, listed, type TreePath } from "../../sandbox/files/tree/paths.ts";
import { messageOf, RequestError } from "../base/errors.ts";
import type { Store, Transaction } from "../store/store.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import type { Stages } from "./stages.ts";
import type { UndoFolders } from "./undo-folders.ts";

type Direction = "apply" | "undo";

export interface PlanTransfer {
  plan: Plan;
  direction: Direction;
  /** What it changes. An apply leaves out the removal of folders around hidden files. */
  fileChanges: FileChange[];
  files: Transfer;
}

/** A restore can fail because the user is moving files at that moment, so it is tried more than once. */
const RESTORE_TRIES = 3;

/**
 * The only code that writes staged changes to the user's files: an apply, or its undo. The caller records
 * a transfer before it begins, so that the next start can restore the files if a crash cuts it off.
 */
export class Transfers {
  /** The plans whose transfer was cut off and could not be taken back, each with what to tell the operator. */
  readonly unrestored = new Map<string, string>();
  readonly #store: Store;
  readonly #stages: Stages;
  readonly #undoFolders: UndoFolders;
  readonly #log: Logger;

  constructor(store: Store, stages: Stages, undoFolders: UndoFolders, log: Logger) {
    this.#undoFolders = undoFolders;
    this.#store = store;
    this.#stages = stages;
    this.#log = log;
  }

  /** Throws if the transfer would overwrite a change of the user's. */
  async prepare(plan: Plan, wanted: FileChange[], direction: Direction): Promise<PlanTransfer> {
    await this.#restoreOverlapping(plan);
    const refuse = (reason: string): never => {
      this.#store.note(`plan.${direction}_failed`, subjectOfPlan(plan), { reason });
      throw new RequestError("conflict", reason);
    };
    const { fileChanges, blocked } = await this.#spareHidden(plan, wanted);
    if (blocked.length > 0)
      refuse(
        `The plan puts a file or a link in place of these folders, which hold files that its profile hides: ${listed(blocked)}. Nothing was done. Move those files away, or have the plan keep the folders.`,
      );
    const transfer = this.#transferOf(plan, fileChanges, direction);
    await transfer.files.check().catch((error: unknown) => refuse(explainFailure(transfer, error)));
    return transfer;
  }

  /** The paths for which an apply would now be refused. It records nothing. */
  async conflictsOf(plan: Plan, wanted: FileChange[]): Promise<TreePath[]> {
    // Once an apply has begun, its own changes would look like the user's.
    const hasBegun = (): boolean =>
      this.#stages.lock.holds(plan.id) ||
      this.unrestored.has(plan.id) ||
      this.#store.plans.get(plan.id).ended_ms !== null;
    if (hasBegun()) return [];
    const { fileChanges, blocked } = await this.#spareHidden(plan, wanted);
    if (blocked.length > 0) return blocked;
    const failure = await this.#transferOf(plan, fileChanges, "apply")
      .files.check()
      .catch((error: unknown) => error);
    return failure instanceof ConflictError && !hasBegun() ? failure.paths : [];
  }

  /** Changes the files once `ready`, and then commits `record`. If any of that fails, the files are restored. */
  async carryOut(
    transfer: PlanTransfer,
    record: (tx: Transaction) => void,
    ready?: Promise<void>,
  ): Promise<void> {
    let hasBegun = false;
    try {
      await ready;
      hasBegun = true;
      await transfer.files.carryOut();
      await this.#store.commitEventually(record);
    } catch (error) {
      const left = hasBegun ? await this.#takeBack(transfer) : "";
      const reason = explainFailure(transfer, error, left);
      await this.#recordFailure(transfer, reason, left);
      throw new RequestError("conflict", reason);
    }
  }

  /** Takes back a transfer that was cut off or, with `giveUp`, accepts the files as they are. The caller holds the lock. */
  async restore(id: string, giveUp = false): Promise<void> {
    const { plans, transfers } = this.#store;
    const state = transfers.transfers().find((transfer) => transfer.plan === id)?.state ?? "applied";
    if (state === "applied") throw new RequestError("conflict", `The plan ${id} has no files to restore.`);
    const direction = state === "applying" ? "apply" : "undo";
    const transfer = this.#transferOf(plans.get(id), transfers.transferChanges(id) ?? [], direction);
    const left = giveUp ? "" : await this.#takeBack(transfer);
    const reason = giveUp
      ? `The ${direction} was cut off, and the operator has chosen to leave the files as they are.`
      : `The ${direction} was cut off, and has been taken back.${left}`;
    await this.#recordFailure(transfer, reason, left);
  }

  /** At start. A restore that fails has told the operator, and does not keep the daemon from other work. */
  async recover(): Promise<void> {
    this.#stages.ownerAccess.relock();
    for (const { plan, state } of this.#store.transfers.transfers())
      if (state !== "applied") await this.restore(plan).catch(() => {});
  }

  /** Nothing is applied to, or undone in, a workspace that is half changed. Throws unless it can be restored now. */
  async #restoreOverlapping({ workspace }: Plan): Promise<void> {
    for (const id of [...this.unrestored.keys()]) {
      const other = this.#store.plans.get(id).workspace ?? "";
      if (workspace !== null && (isWithin(other, workspace) || isWithin(workspace, other)))
        await this.restore(id);
    }
  }

  /** An applied plan has no stage. Its undo meets a hidden file as it meets any other file of the user's. */
  async #spareHidden(plan: Plan, fileChanges: FileChange[]): Promise<SparedChanges> {
    const stage = plan.ended_ms === null ? this.#stages.of(plan) : undefined;
    return stage
      ? spareHiddenFiles(fileChanges, stage.tree, stage.ownerAccess)
      : { fileChanges, blocked: [] };
  }

  #transferOf(plan: Plan, fileChanges: FileChange[], direction: Direction): PlanTransfer {
    const stages = this.#stages;
    const files = new Transfer(direction === "apply" ? fileChanges : reversed(fileChanges), {
      root: plan.workspace ?? "",
      blobs: this.#undoFolders.blobs(plan.id),
      ownerAccess: stages.ownerAccess,
      tag: plan.id,
      opened: this.#undoFolders.openedFolders(plan.id),
    });
    return { plan, direction, fileChanges, files };
  }

  /** Restores the files. Returns a sentence on those that the user has changed meanwhile, which are left alone. */
  async #takeBack({ plan, direction, files }: PlanTransfer): Promise<string> {
    for (let tries = 1; ; tries++) {
      try {
        const left = await files.revert();
        return left.length === 0
          ? ""
          : ` You changed these meanwhile, so they were left, and may hold changes of the ${direction}: ${listed(left)}.`;
      } catch (err) {
        if (tries < RESTORE_TRIES) continue;
        const reason = `An ${direction} was cut off, and the files could not be restored (${messageOf(err)}). ${plan.workspace} may be half changed. Mend the cause, then: toolward plan restore ${plan.id}`;
        this.unrestored.set(plan.id, reason);
        this.#log.error({ err, plan: plan.id }, reason);
        this.#store.note("plan.restore_failed", subjectOfPlan(plan), { result: "warning", reason });
        throw new RequestError("conflict", reason);
      }
    }
  }

  async #recordFailure({ plan, direction }: PlanTransfer, reason: string, left: string): Promise<void> {
    await this.#store.commitEventually((tx) => {
      tx.transfers.setTransfer(plan.id, direction === "undo" ? "applied" : undefined);
      tx.audit.append(`plan.${direction}_failed`, subjectOfPlan(plan), { reason });
      if (left) tx.audit.append("plan.files_left", subjectOfPlan(plan), { result: "warning", reason });
    });
    if (left) this.#log.warn({ plan: plan.id }, reason);
    this.unrestored.delete(plan.id);
    if (direction === "apply") await this.#undoFolders.remove(plan.id);
  }
}

/** `left` is the sentence on the files that were not restored, if there are any. */
function explainFailure({ plan, direction }: PlanTransfer, error: unknown, left = ""): string {
  if (!(error instanceof ConflictError))
    return `The ${direction} failed, and ${left ? "was taken back" : "nothing was changed"}: ${messageOf(error)}${left}`;
  const [since, remedy] =
    direction === "apply"
      ? [
          "read or changed",
          `Put them back as they were, or roll the plan back and have it read them again and redo its work: toolward plan checkpoints ${plan.id}, then toolward plan rollback ${plan.id} CHECKPOINT`,
        ]
      : ["changed", "Put them back as the apply left them."];
  return `These were changed in the workspace since the plan ${since} them: ${error.message}.${left || " Nothing was done."} ${remedy}`;
}
