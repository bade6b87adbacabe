import type { FileChange } from "../../sandbox/files/changes/changes.ts";
import { isSeenVersion, type SeenFile, UNREAD } from "../../sandbox/files/changes/seen-files.ts";
import { listed, type TreePath } from "../../sandbox/files/tree/paths.ts";
import { RequestError } from "../base/errors.ts";
import type { JobControl } from "../jobs/job-control.ts";
import type { Store, Transaction } from "../store/store.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import { diffOf, digestOf } from "./diff.ts";
import { endPlan } from "./end.ts";
import type { ChangeReader, PlanChanges } from "./plan-changes.ts";
import type { PreparedOperation } from "./prepared-operation.ts";
import type { Stages } from "./stages.ts";
import type { Transfers } from "./transfers.ts";
import type { UndoFolders } from "./undo-folders.ts";

const DAY_MS = 86_400_000;

interface ApplierParts {
  store: Store;
  stages: Stages;
  changes: ChangeReader;
  undoFolders: UndoFolders;
  transfers: Transfers;
  runtime: JobControl;
}

/** A plan's apply, and its undo. */
export class Applier {
  readonly #parts: ApplierParts;

  constructor(parts: ApplierParts) {
    this.#parts = parts;
  }

  /** Throws if the apply would conflict with the workspace, or is not the one of `seenDigest`. */
  async prepare(plan: Plan, seenDigest: string | undefined): Promise<PreparedOperation> {
    const { store, transfers } = this.#parts;
    const [waiting] = store.jobs.open.where((job) => job.plan === plan.id && job.writes === 1);
    if (waiting)
      throw new RequestError(
        "conflict",
        `The job ${waiting.id} has yet to change the plan's files. Wait for it, or cancel it.`,
      );
    const changes = await this.#parts.changes.of(plan);
    const covers = await digestOf(changes);
    if (seenDigest !== undefined && seenDigest !== covers)
      throw new RequestError(
        "conflict",
        "The plan's changes are no longer those of that digest. Read its diff again.",
      );
    const transfer = await transfers.prepare(plan, changes.fileChanges, "apply");
    const { fileChanges } = transfer;

    const describe = () => diffOf(changes);
    if (fileChanges.length === 0)
      return { covers, describe, begin: (tx) => this.#endAsApplied(tx, plan, covers) };
    const record = (tx: Transaction): void => {
      // A close, a cancel or a revoke does not wait for the lock, and what it has recorded stands.
      const { ended_ms, state } = tx.plans.get(plan.id);
      if (ended_ms !== null) throw new Error(`the plan was ${state} meanwhile`);
      tx.transfers.setTransfer(plan.id, "applied");
      tx.trackRecords.noteApplied(plan.project, 1);
      tx.seenFiles.note(plan.id, this.#seenAfterApply(plan, fileChanges));
      this.#endAsApplied(tx, plan, covers);
    };
    const marked = fileChanges.filter((step) => step.changed_by_user).map(({ path }) => path);
    const message = `The user has changed these files, the agent has not read those changes, and the apply may drop them: ${listed(marked)}.`;
    return {
      covers,
      describe,
      needsPerson: marked.length > 0 ? { rule: "changed_by_user", message } : undefined,
      begin: (tx) => tx.transfers.beginApply(plan.id, fileChanges),
      finish: () => transfers.carryOut(transfer, record, this.#keepForUndo(plan, changes)),
    };
  }

  undo(id: string): Promise<void> {
    const { store, stages, transfers } = this.#parts;
    return stages.lock.hold(id, async () => {
      const plan = store.plans.get(id);
      if (plan.state !== "applied")
        throw new RequestError(
          "conflict",
          `The plan ${id} is ${plan.state}; only an applied plan can be undone.`,
        );
      const fileChanges = store.transfers.transferChanges(id);
      if (!fileChanges)
        throw new RequestError(
          "conflict",
          `The plan ${id} changed no files, or was applied more than undo_days ago.`,
        );
      const transfer = await transfers.prepare(plan, fileChanges, "undo");
      await store.commit((tx) => {
        tx.transfers.setTransfer(id, "undoing");
        tx.audit.append("plan.undo_admitted", subjectOfPlan(plan), {
          guard_name: "operator",
          result: "allowed",
        });
      });
      await transfers.carryOut(transfer, (tx) => {
        tx.transfers.setTransfer(id);
        tx.plans.update(id, { state: "undone" });
        tx.trackRecords.noteApplied(plan.project, -1);
        // An undo is a change of the user's, and the agent still has the applied files in mind.
        const restored = fileChanges
          .filter(({ from }) => from?.type === "file")
          .map(({ path }): [string, SeenFile] => [path, UNREAD]);
        if (tx.sessions.get(plan.session).state === "active") tx.seenFiles.note(plan.session, restored);
        tx.audit.append("plan.undone", subjectOfPlan(plan));
      });
      await this.#parts.undoFolders.remove(id);
    });
  }

  /** Removes the files that were kept for undoing applies older than this. */
  expireUndo(undo_days: number): Promise<void> {
    const { store, stages } = this.#parts;
    return stages.lock.hold(undefined, async () => {
      for (const { plan, state, applied_ms } of store.transfers.transfers()) {
        if (state !== "applied" || Date.now() - applied_ms < undo_days * DAY_MS) continue;
        await store.commit((tx) => tx.transfers.setTransfer(plan));
        await this.#parts.undoFolders.remove(plan);
      }
    });
  }

  /** The stage goes when the plan ends, so the old and new contents of each file are put in the undo folder. */
  #keepForUndo(plan: Plan, { fileChanges, blobs }: PlanChanges): Promise<void> {
    const hashes = fileChanges
      .flatMap(({ from, to }) => [from, to])
      .flatMap((entry) => (entry?.type === "file" ? [entry.hash] : []));
    return this.#parts.undoFolders.blobs(plan.id).adopt(blobs, new Set(hashes));
  }

  /** An applied file counts as read, unless the plan only edited around a change of the user's that the agent never read. */
  #seenAfterApply(plan: Plan, applied: FileChange[]): [TreePath, SeenFile][] {
    const stage = this.#parts.stages.of(plan);
    return applied.map(({ path, to }) => {
      if (to?.type !== "file") return [path, null];
      const staged = stage?.tree.changes.get(path);
      if (staged?.unread !== "kept") return [path, { file: to }];
      const seen = this.#parts.store.seenFiles.find(plan.id, path);
      return [path, seen !== undefined && isSeenVersion(seen, staged.base) ? { file: to } : UNREAD];
    });
  }

  #endAsApplied(tx: Transaction, plan: Plan, digest: string): void {
    const context = { files: plan.changed_files, digest };
    endPlan(tx, this.#parts.runtime, plan, { state: "applied", reason: "The plan was applied.", context });
    tx.plans.update(plan.id, { phase: "apply" });
  }
}
