import pLimit from "p-limit";
import type { Logger } from "pino";
import { collectPaced, eachPaced } from "../../sandbox/base/paced.ts";
import { ConflictError } from "../../sandbox/files/apply/conflict.ts";
import { withDeletedFilesCopied } from "../../sandbox/files/apply/deleted-files.ts";
import { type SparedChanges, spareHiddenFiles } from "../../sandbox/files/apply/hidden-folders.ts";
import { Transfer, type TransferSettings } from "../../sandbox/files/apply/transfer.ts";
import type { Blobs } from "../../sandbox/files/changes/blobs.ts";
import { blobsOf, type FileChange } from "../../sandbox/files/changes/changes.ts";
import { reversed } from "../../sandbox/files/changes/file-changes.ts";
import { listed, type TreePath } from "../../sandbox/files/tree/paths.ts";
import { messageOf, RequestError } from "../base/errors.ts";
import type { Store, Transaction } from "../store/store.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import { overlap } from "./lock.ts";
import type { PlanBranch, PlanCommits } from "./plan-commits.ts";
import type { Restaging } from "./restaging.ts";
import type { Stages } from "./stages.ts";
import { type Direction, explainFailure } from "./transfer-failure.ts";
import type { UndoFolders } from "./undo-folders.ts";

interface TransferParts {
  store: Store;
  stages: Stages;
  undoFolders: UndoFolders;
  commits: PlanCommits;
  restaging: Restaging;
  log: Logger;
}

/** A transfer that has its row. `steps` are those of the apply, also for its undo. */
export interface RecordedTransfer {
  id: number;
  plan: Plan;
  steps: FileChange[];
}

/** How far a transfer has got, and so what has to be taken back. */
interface Progress {
  id: number;
  plan: Plan;
  direction: Direction;
  files?: Transfer;
  branches?: PlanBranch[];
}

/** Commits with the transfer's end. */
type Ending = (tx: Transaction) => void;

/** A restore can fail because the user is moving files at that moment, so it is tried more than once. */
const RESTORE_TRIES = 3;
const STEPS_PER_PART = 1000;

/**
 * The only code that writes staged changes to the user's files: an apply, or its undo. Each is recorded before it
 * begins, so that the next start can restore the files if a crash cuts it off. The caller holds the plan's lock.
 */
export class Transfers {
  /** The plans whose transfer was cut off and could not be taken back, each with what to tell the operator. */
  readonly unrestored = new Map<string, string>();
  readonly #parts: TransferParts;
  /** Workspaces that share no lock may both lie in the one that is half changed. */
  readonly #oneRestoreAtATime = pLimit(1);

  constructor(parts: TransferParts) {
    this.#parts = parts;
  }

  /**
   * Throws if the transfer would overwrite a change of the user's. Gives its steps, which for an apply leave out the
   * removal of folders around hidden files.
   */
  async check(plan: Plan, wanted: FileChange[], direction: Direction): Promise<FileChange[]> {
    await this.#restoreOverlapping(plan);
    const refuse = (reason: string): never => {
      this.#parts.store.note(`plan.${direction}_failed`, subjectOfPlan(plan), { reason });
      throw new RequestError("conflict", reason);
    };
    const { fileChanges, blocked } =
      direction === "apply" ? await this.#spareHidden(plan, wanted) : { fileChanges: wanted, blocked: [] };
    if (blocked.length > 0)
      refuse(
        `The plan puts a file or a link in place of these folders, which hold files that its profile hides: ${listed(blocked)}. Nothing was done. Move those files away, or have the plan keep the folders.`,
      );
    await this.#filesOf(plan, fileChanges, direction)
      .check()
      .catch((error: unknown) => refuse(explainFailure(plan.id, direction, error)));
    return fileChanges;
  }

  /** The paths for which an apply would now be refused. It records nothing, and needs no lock. */
  async conflictsOf(plan: Plan, wanted: FileChange[]): Promise<TreePath[]> {
    const { store, stages } = this.#parts;
    // Once an apply has begun, its own changes would look like the user's.
    const hasBegun = (): boolean => {
      const { ended_ms, revision } = store.plans.get(plan.id);
      const hasMovedOn = ended_ms !== null || revision !== plan.revision;
      return hasMovedOn || stages.lock.holds(plan.id) || this.unrestored.has(plan.id);
    };
    if (hasBegun()) return [];
    const { fileChanges, blocked } = await this.#spareHidden(plan, wanted);
    if (blocked.length > 0) return blocked;
    const conflicts = await conflictsMetBy(this.#filesOf(plan, fileChanges, "apply"));
    return hasBegun() ? [] : conflicts;
  }

  /** The paths for which an undo of these steps would now be refused. It records nothing. */
  async conflictsOfUndo(plan: Plan, steps: FileChange[]): Promise<TreePath[]> {
    await this.#restoreOverlapping(plan);
    return conflictsMetBy(this.#filesOf(plan, steps, "undo"));
  }

  /** Makes the files and the branches of a transfer that is "preparing", or none of them. `blobs` are the stage's. */
  apply(
    { id, plan, steps: staged }: RecordedTransfer,
    blobs: Blobs,
    prepareEnding: () => Promise<Ending>,
  ): Promise<void> {
    const { store, commits } = this.#parts;
    return this.#orTakeBack({ id, plan, direction: "apply" }, async (progress) => {
      const steps = await this.#keepContents(plan, staged, blobs);
      for (let part = 0; part === 0 || part * STEPS_PER_PART < steps.length; part++) {
        const end = (part + 1) * STEPS_PER_PART;
        await store.commit((tx) => {
          tx.transfers.addSteps(id, part, steps.slice(part * STEPS_PER_PART, end));
          if (end >= steps.length) tx.transfers.update(id, "applying");
        });
      }
      const ending = await prepareEnding();
      progress.files = this.#filesOf(plan, steps, "apply");
      await progress.files.carryOut();
      const branches = store.transfers.branches<PlanBranch>(id);
      if (branches.length > 0)
        await commits.create(plan, branches).catch(async (error) => {
          // It makes all or none, but may have been ended just after it made them.
          await commits.remove(plan, branches).catch(() => {});
          throw error;
        });
      progress.branches = branches;
      await store.commitEventually(ending);
    });
  }

  /** Changes all the files of a transfer that is "undoing" back, or none of them. */
  undo({ id, plan, steps }: RecordedTransfer, prepareEnding: () => Promise<Ending>): Promise<void> {
    return this.#orTakeBack({ id, plan, direction: "undo" }, async (progress) => {
      const ending = await prepareEnding();
      progress.files = this.#filesOf(plan, steps, "undo");
      await progress.files.carryOut();
      await this.#parts.store.commitEventually(ending);
    });
  }

  /** Takes back a transfer that was cut off or, with `giveUp`, accepts the files as they are. */
  async restore(planId: string, giveUp = false): Promise<void> {
    const { plans, transfers } = this.#parts.store;
    const row = transfers
      .of(planId)
      .find(({ state }) => ["preparing", "applying", "undoing"].includes(state));
    if (!row) throw new RequestError("conflict", `The plan ${planId} has no files to restore.`);
    const { id, state } = row;
    const direction = state === "undoing" ? "undo" : "apply";
    const progress: Progress = { id, plan: plans.get(planId), direction };
    if (state !== "preparing" && !giveUp) {
      const steps = await collectPaced(transfers.steps(id), (step) => step);
      progress.files = this.#filesOf(progress.plan, steps, direction);
      if (direction === "apply") progress.branches = transfers.branches(id);
    }
    const left = await this.#takeBack(progress);
    const reason = giveUp
      ? `The ${direction} was cut off, and the operator has chosen to leave the files as they are.`
      : `The ${direction} was cut off, and has been taken back.${left}`;
    await this.#recordFailure(progress, reason, left);
  }

  /** At start. A restore that fails has told the operator, and does not keep the daemon from other work. */
  async recover(): Promise<void> {
    const { store, stages } = this.#parts;
    stages.ownerAccess.relock();
    for (const plan of store.transfers.plans()) await this.restore(plan).catch(() => {});
  }

  /** Nothing is applied to, or undone in, a workspace that is half changed. Throws unless it can be restored now. */
  async #restoreOverlapping({ workspace }: Plan): Promise<void> {
    for (const id of [...this.unrestored.keys()])
      if (overlap(workspace, this.#parts.store.plans.get(id).workspace))
        await this.#oneRestoreAtATime(async () => this.unrestored.has(id) && this.restore(id));
  }

  /** An undo meets a hidden file as it meets any other file of the user's, so this is only for an apply. */
  async #spareHidden(plan: Plan, fileChanges: FileChange[]): Promise<SparedChanges> {
    const stage = plan.ended_ms === null ? this.#parts.stages.of(plan) : undefined;
    return stage
      ? spareHiddenFiles(fileChanges, stage.tree, stage.ownerAccess)
      : { fileChanges, blocked: [] };
  }

  /** The stage goes when the plan ends, so the old and new contents of each file are put in the undo folder. */
  async #keepContents(plan: Plan, steps: FileChange[], staged: Blobs): Promise<FileChange[]> {
    const hashes = new Set<string>();
    await eachPaced(steps, ({ from, to }) => {
      for (const { hash } of blobsOf({ base: from, entry: to })) hashes.add(hash);
    });
    const settings = this.#settingsOf(plan);
    await settings.blobs.adopt(staged, hashes);
    return withDeletedFilesCopied(steps, settings);
  }

  #filesOf(plan: Plan, steps: FileChange[], direction: Direction): Transfer {
    return new Transfer(direction === "apply" ? steps : reversed(steps), this.#settingsOf(plan));
  }

  #settingsOf({ id, workspace }: Plan): TransferSettings {
    const { stages, undoFolders } = this.#parts;
    return {
      root: workspace ?? "",
      blobs: undoFolders.blobs(id),
      ownerAccess: stages.ownerAccess,
      tag: id,
      opened: undoFolders.openedFolders(id),
    };
  }

  async #orTakeBack(progress: Progress, work: (progress: Progress) => Promise<void>): Promise<void> {
    try {
      await work(progress);
    } catch (error) {
      const left = await this.#takeBack(progress);
      const reason = explainFailure(progress.plan.id, progress.direction, error, left);
      await this.#recordFailure(progress, reason, left);
      throw new RequestError("conflict", reason);
    }
  }

  /** Restores the files and removes the branches. Returns a sentence on those that the user has changed meanwhile. */
  async #takeBack({ plan, direction, files, branches = [] }: Progress): Promise<string> {
    const { store, commits, log } = this.#parts;
    for (let tries = 1; ; tries++) {
      try {
        const left = (await files?.revert()) ?? [];
        const kept = branches.length > 0 ? await commits.remove(plan, branches) : [];
        const named = [listed(left), ...kept.map((name) => `the branch ${name}`)].filter(Boolean).join(", ");
        return (
          named &&
          ` You changed these meanwhile, so they were left, and may hold changes of the ${direction}: ${named}.`
        );
      } catch (err) {
        if (tries < RESTORE_TRIES) continue;
        const reason = `An ${direction} was cut off, and the files could not be restored (${messageOf(err)}). ${plan.workspace} may be half changed. Mend the cause, then: toolward plan restore ${plan.id}`;
        this.unrestored.set(plan.id, reason);
        log.error({ err, plan: plan.id }, reason);
        store.note("plan.restore_failed", subjectOfPlan(plan), { result: "warning", reason });
        throw new RequestError("conflict", reason);
      }
    }
  }

  async #recordFailure({ id, plan, direction }: Progress, reason: string, left: string): Promise<void> {
    const { store, stages, restaging, undoFolders, log } = this.#parts;
    const isStaged = direction === "apply" && store.plans.get(plan.id).ended_ms === null;
    const steps = isStaged ? await collectPaced(store.transfers.steps(id), (step) => step) : [];
    // Without it, the next apply only meets more conflicts.
    const revision =
      steps.length > 0 && (await restaging.afterTakeBack(plan, steps).catch(() => false as const));
    await store.commitEventually((tx) => {
      if (revision) stages.record(tx, revision);
      if (direction === "undo") tx.transfers.update(id, "applied");
      else tx.transfers.drop(id);
      tx.audit.append(`plan.${direction}_failed`, subjectOfPlan(plan), { reason });
      if (left) tx.audit.append("plan.files_left", subjectOfPlan(plan), { result: "warning", reason });
    });
    if (left) log.warn({ plan: plan.id }, reason);
    this.unrestored.delete(plan.id);
    await undoFolders.tidy(plan.id);
  }
}

/** Any other failure of the check is left for the transfer itself to report. */
async function conflictsMetBy(files: Transfer): Promise<TreePath[]> {
  const failure = await files.check().catch((error: unknown) => error);
  return failure instanceof ConflictError ? failure.paths : [];
}
