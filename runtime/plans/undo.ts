import { collectPaced } from "../../sandbox/base/paced.ts";
import type { FileChange } from "../../sandbox/files/changes/changes.ts";
import { shown } from "../../sandbox/files/tree/paths.ts";
import { messageOf, RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { StandingApply, Undone } from "../protocol/applies.ts";
import type { Store } from "../store/store.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import type { TransferRow } from "../store/tables/transfers.ts";
import { countFiles } from "./apply-contents.ts";
import { sumOf } from "./plan-changes.ts";
import type { PlanBranch, PlanCommits } from "./plan-commits.ts";
import { type PlanPrograms, showStageAfter } from "./plan-programs.ts";
import { readyPlan } from "./ready-plan.ts";
import type { Restaging } from "./restaging.ts";
import { isFileRow } from "./review/rows.ts";
import { SeenAfterTransfer } from "./seen-after-transfer.ts";
import type { Stages } from "./stages.ts";
import type { Transfers } from "./transfers.ts";
import type { UndoFolders } from "./undo-folders.ts";
import { type SparedUndo, spareUsedFolders } from "./used-folders.ts";

const NAMED_FILES = 20;

interface UndoerParts {
  store: Store;
  stages: Stages;
  undoFolders: UndoFolders;
  commits: PlanCommits;
  transfers: Transfers;
  restaging: Restaging;
  programs: PlanPrograms;
}

export interface UndoResult {
  undone: Undone;
  stopped_processes: string[];
}

/** Takes a plan's applies back, newest first. */
export class Undoer {
  readonly #parts: UndoerParts;

  constructor(parts: UndoerParts) {
    this.#parts = parts;
  }

  /** The applies that can be undone. */
  async standing(planId: string): Promise<{ count: number; newest?: StandingApply }> {
    const { transfers } = this.#parts.store;
    const applies = transfers.of(planId).filter(({ state }) => state === "applied");
    const row = applies.at(-1);
    if (!row) return { count: 0 };
    const paths = await collectPaced(transfers.steps(row.id), (step) =>
      isFileRow(step) ? step.path : undefined,
    );
    const newest = {
      number: row.id,
      applied_at: new Date(row.applied_ms).toISOString(),
      files: paths.length,
      paths: paths.slice(0, NAMED_FILES).map(shown),
      branches: transfers.branches<PlanBranch>(row.id),
    };
    return { count: applies.length, newest };
  }

  /** With `expected`, only if the newest apply has that number. */
  undo(planId: string, expected?: number): Promise<UndoResult> {
    const { store, stages, transfers, programs } = this.#parts;
    return stages.lock.hold(planId, async () => {
      if (transfers.unrestored.has(planId)) await transfers.restore(planId);
      const applies = store.transfers.of(planId).filter(({ state }) => state === "applied");
      const newest = applies.pop();
      const plan = store.plans.get(planId);
      if (!newest) throw nothingToUndo(plan);
      if (expected !== undefined && expected !== newest.id)
        throw new RequestError(
          "conflict",
          "The plan has been applied or undone meanwhile, so that is not its newest apply. Nothing was undone.",
        );
      const isOpen = plan.ended_ms === null;
      if (isOpen) readyPlan(store, planId);
      const { steps, left_in } = await this.#stepsToUndo(plan, newest);
      const stopped_processes = isOpen ? await programs.stopAllOf(planId, "an apply was to be undone") : [];
      if (isOpen) await programs.catchUp(planId, true);

      const counts = { files: await countFiles(steps), applies_left: applies.length };
      await this.#changeFilesBack(newest, steps, counts);
      const undone = {
        ...counts,
        left_in: left_in.slice(0, LIMITS.list_entries).map(shown),
        ...(await this.#removeBranches(newest)),
      };
      if (isOpen) await showStageAfter("The apply was undone.", programs, planId);
      return { undone, stopped_processes };
    });
  }

  /** At start: finishes the undos that were cut off after their files were changed back. */
  async recover(): Promise<void> {
    const { transfers } = this.#parts.store;
    for (const row of transfers.plans().flatMap((plan) => transfers.of(plan)))
      if (row.state === "removing branches") await this.#removeBranches(row);
  }

  /** Throws if the undo would overwrite a change of the user's. */
  async #stepsToUndo(plan: Plan, { id }: TransferRow): Promise<SparedUndo> {
    const { store, stages, transfers, undoFolders } = this.#parts;
    const fileChanges = await collectPaced(store.transfers.steps(id), (step) => step);
    const conflicts = await transfers.conflictsOfUndo(plan, fileChanges);
    const applied = { fileChanges, blobs: undoFolders.blobs(plan.id), workspace: stages.workspaceOf(plan) };
    const spared = await spareUsedFolders({ ...applied, branches: [], commit_warnings: [] }, conflicts);
    if (conflicts.length > 0) await transfers.check(plan, spared.steps, "undo");
    return spared;
  }

  async #changeFilesBack(
    { id, plan: planId, revision }: TransferRow,
    steps: FileChange[],
    context: Pick<Undone, "files" | "applies_left">,
  ): Promise<void> {
    const { store, stages, transfers, restaging } = this.#parts;
    const plan = store.plans.get(planId);
    const subject = subjectOfPlan(plan);
    const seen = await SeenAfterTransfer.ofUndo(plan, steps);
    const ended =
      plan.state === "applied" ? await this.#appliedPlanAfter(id, planId, context.files) : undefined;
    await store.commit((tx) => {
      tx.transfers.update(id, "undoing");
      tx.audit.append("plan.undo_admitted", subject, { guard_name: "operator", result: "allowed" });
    });
    await transfers.undo({ id, plan, steps }, async () => {
      const restaged = plan.ended_ms === null ? await restaging.afterUndo(plan, steps) : undefined;
      return (tx) => {
        if (restaged) stages.record(tx, restaged);
        const state = tx.transfers.branches(id).length > 0 ? "removing branches" : "undone";
        tx.transfers.update(id, state, { undo_revision: tx.plans.get(planId).revision });
        if (ended) tx.plans.update(planId, ended);
        if (revision === null) tx.trackRecords.noteApplied(plan.project, -1);
        seen.noteFirst(tx);
        tx.audit.append("plan.undone", subject, { context });
      };
    });
    await seen.noteRest(store);
  }

  /** An applied plan counts the files of the applies that stand, as its diff does. An undone one counts the last undo's. */
  async #appliedPlanAfter(
    undone: number,
    plan: string,
    files: number,
  ): Promise<Pick<Plan, "state" | "changed_files">> {
    const { transfers } = this.#parts.store;
    const left = transfers.of(plan).filter(({ id, state }) => state === "applied" && id !== undone);
    if (left.length === 0) return { state: "undone", changed_files: files };
    return {
      state: "applied",
      changed_files: await countFiles(await sumOf(left.map(({ id }) => transfers.steps(id)))),
    };
  }

  /** A removed branch cannot be made again, so this comes after the undo is certain, and is repeated after a crash. */
  async #removeBranches({
    id,
    plan: planId,
  }: TransferRow): Promise<Pick<Undone, "branches" | "kept_branches">> {
    const { store, commits, undoFolders } = this.#parts;
    const plan = store.plans.get(planId);
    const made = store.transfers.branches<PlanBranch>(id);
    const names = made.map(({ name }) => name);
    let reason: string | undefined;
    const keepAll = (error: unknown): string[] => {
      reason = `They could not be removed: ${messageOf(error)}`;
      return names;
    };
    const kept_branches = made.length > 0 ? await commits.remove(plan, made).catch(keepAll) : [];
    const context = { branches: names.filter((name) => !kept_branches.includes(name)), kept_branches };
    await store.commitEventually((tx) => {
      if (plan.ended_ms === null) tx.transfers.update(id, "undone");
      else tx.transfers.drop(id);
      if (made.length > 0) tx.audit.append("plan.branches_removed", subjectOfPlan(plan), { reason, context });
    });
    await undoFolders.tidy(planId);
    return context;
  }
}

function nothingToUndo({ id, state }: Plan): RequestError {
  return new RequestError(
    "conflict",
    state === "applied"
      ? `The plan ${id} changed no files, or was applied more than undo_days ago.`
      : `The plan ${id} is ${state}; only an applied plan, or the applied part of one, can be undone.`,
  );
}
