import { type SeenFile, UNREAD } from "../../sandbox/files/changes/seen-files.ts";
import { listed } from "../../sandbox/files/tree/paths.ts";
import { RequestError } from "../base/errors.ts";
import type { JobControl } from "../jobs/job-control.ts";
import type { Store, Transaction } from "../store/store.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import { diffOf, digestOf, type PlanChanges } from "./diff.ts";
import { endPlan } from "./end.ts";
import type { PreparedOperation } from "./prepared-operation.ts";
import type { Stages } from "./stages.ts";
import type { Transfers } from "./transfers.ts";

const DAY_MS = 86_400_000;

interface ApplierParts {
  store: Store;
  stages: Stages;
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
    const { store, stages, transfers } = this.#parts;
    const [waiting] = store.jobs.open.where((job) => job.plan === plan.id && job.writes === 1);
    if (waiting)
      throw new RequestError(
        "conflict",
        `The job ${waiting.id} has yet to change the plan's files. Wait for it, or cancel it.`,
      );
    const changes = stages.changesOf(plan);
    const covers = digestOf(changes.fileChanges);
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
      tx.stages.setTransfer(plan.id, "applied");
      tx.trackRecords.noteApplied(plan.project, 1);
      tx.seenFiles.note(plan.id, stages.seenAfterApply(plan, fileChanges));
      this.#endAsApplied(tx, plan, covers);
    };
    const marked = fileChanges.filter((step) => step.changed_by_user).map(({ path }) => path);
    const message = `The user has changed these files, the agent has not read those changes, and the apply may drop them: ${listed(marked)}.`;
    return {
      covers,
      describe,
      needsPerson: marked.length > 0 ? { rule: "changed_by_user", message } : undefined,
      begin: (tx) => tx.stages.beginApply(plan.id, fileChanges),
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
      const fileChanges = store.stages.transferChanges(id);
      if (!fileChanges)
        throw new RequestError(
          "conflict",
          `The plan ${id} changed no files, or was applied more than undo_days ago.`,
        );
      const transfer = await transfers.prepare(plan, fileChanges, "undo");
      await store.commit((tx) => {
        tx.stages.setTransfer(id, "undoing");
        tx.audit.append("plan.undo_admitted", subjectOfPlan(plan), {
          guard_name: "operator",
          result: "allowed",
        });
      });
      await transfers.carryOut(transfer, (tx) => {
        tx.stages.setTransfer(id);
        tx.plans.update(id, { state: "undone" });
        tx.trackRecords.noteApplied(plan.project, -1);
        // An undo is a change of the user's, and the agent still has the applied files in mind.
        const restored = fileChanges
          .filter(({ from }) => from?.type === "file")
          .map(({ path }): [string, SeenFile] => [path, UNREAD]);
        if (tx.sessions.get(plan.session).state === "active") tx.seenFiles.note(plan.session, restored);
        tx.audit.append("plan.undone", subjectOfPlan(plan));
      });
      await stages.removeUndo(id);
    });
  }

  /** Removes the files that were kept for undoing applies older than this. */
  expireUndo(undo_days: number): Promise<void> {
    const { store, stages } = this.#parts;
    return stages.lock.hold(undefined, async () => {
      for (const { plan, state, applied_ms } of store.stages.transfers()) {
        if (state !== "applied" || Date.now() - applied_ms < undo_days * DAY_MS) continue;
        await store.commit((tx) => tx.stages.setTransfer(plan));
        await stages.removeUndo(plan);
      }
    });
  }

  /** The stage goes when the plan ends, so the old and new contents of each file are put in the undo folder. */
  #keepForUndo(plan: Plan, { fileChanges, blobs }: PlanChanges): Promise<void> {
    const hashes = fileChanges
      .flatMap(({ from, to }) => [from, to])
      .flatMap((entry) => (entry?.type === "file" ? [entry.hash] : []));
    return this.#parts.stages.undoBlobs(plan.id).adopt(blobs, new Set(hashes));
  }

  #endAsApplied(tx: Transaction, plan: Plan, digest: string): void {
    const context = { files: plan.changed_files, digest };
    endPlan(tx, this.#parts.runtime, plan, { state: "applied", reason: "The plan was applied.", context });
    tx.plans.update(plan.id, { phase: "apply" });
  }
}
