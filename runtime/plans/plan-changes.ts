import { collectPaced, eachPaced } from "../../sandbox/base/paced.ts";
import type { Blobs } from "../../sandbox/files/changes/blobs.ts";
import { type FileChange, isSame } from "../../sandbox/files/changes/changes.ts";
import { changesToApply, sortedByPath } from "../../sandbox/files/changes/file-changes.ts";
import type { Stage } from "../../sandbox/files/stage.ts";
import type { TreePath } from "../../sandbox/files/tree/paths.ts";
import type { Tree } from "../../sandbox/files/tree/tree.ts";
import type { Store } from "../store/store.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { TransferRow } from "../store/tables/transfers.ts";
import type { PlanBranch, PlanCommits } from "./plan-commits.ts";
import type { Stages } from "./stages.ts";
import type { UndoFolders } from "./undo-folders.ts";

export interface PlanChanges {
  fileChanges: FileChange[];
  blobs: Blobs;
  /** The user's own files. Undefined for a plan without a workspace. */
  workspace: Tree | undefined;
  branches: PlanBranch[];
  /** A sentence for each part of the plan's commits that no apply can bring, or that its files do not show. */
  commit_warnings: string[];
}

interface ChangeReaderParts {
  store: Store;
  stages: Stages;
  undoFolders: UndoFolders;
  commits: PlanCommits;
}

export class ChangeReader {
  readonly #parts: ChangeReaderParts;
  /** The last list of each stage's changes, since a review asks for it again with every file that it opens. */
  readonly #listed = new WeakMap<Stage, { version: string; fileChanges: Promise<FileChange[]> }>();

  constructor(parts: ChangeReaderParts) {
    this.#parts = parts;
  }

  /** What an apply would do or, for a plan that has ended, what its applies that were not undone did together. */
  async of(plan: Plan): Promise<PlanChanges> {
    const { stages, commits } = this.#parts;
    const stage = plan.ended_ms === null ? stages.of(plan) : undefined;
    if (stage) {
      const [fileChanges, { branches, warnings }] = await Promise.all([
        this.#stagedIn(stage),
        commits.ofPlainApply(plan),
      ]);
      return {
        fileChanges,
        blobs: stage.tree.blobs,
        workspace: stages.workspaceOf(plan),
        branches,
        commit_warnings: warnings,
      };
    }
    return this.appliedOf(plan);
  }

  /** What the plan's applies that were not undone did together. */
  async appliedOf(plan: Plan): Promise<PlanChanges> {
    const { store, stages, undoFolders } = this.#parts;
    const applies = this.#appliesOf(plan);
    return {
      fileChanges: await sumOf(applies.map(({ id }) => store.transfers.steps(id))),
      blobs: undoFolders.blobs(plan.id),
      workspace: stages.workspaceOf(plan),
      branches: applies.flatMap(({ id }) => store.transfers.branches<PlanBranch>(id)),
      commit_warnings: [],
    };
  }

  /** What the plan's applies so far, and then one with these steps, change together. */
  async withApplied(plan: Plan, steps: FileChange[]): Promise<FileChange[]> {
    const earlier = this.#appliesOf(plan).map(({ id }) => this.#parts.store.transfers.steps(id));
    return earlier.length > 0 ? sumOf([...earlier, steps]) : steps;
  }

  #stagedIn(stage: Stage): Promise<FileChange[]> {
    const { changes } = stage.tree;
    const known = this.#listed.get(stage);
    if (known?.version === changes.version) return known.fileChanges;
    const fileChanges = changesToApply(changes);
    this.#listed.set(stage, { version: changes.version, fileChanges });
    return fileChanges;
  }

  #appliesOf({ id }: Plan): TransferRow[] {
    return this.#parts.store.transfers.of(id).filter(({ state }) => ["applied", "undoing"].includes(state));
  }
}

export async function sumOf(applies: Iterable<FileChange>[]): Promise<FileChange[]> {
  const sum = new Map<TreePath, FileChange>();
  for (const steps of applies) {
    await eachPaced(steps, (step) => {
      const earlier = sum.get(step.path);
      sum.set(step.path, earlier ? { ...earlier, ...step, from: earlier.from } : step);
    });
  }
  return sortedByPath(await collectPaced(sum.values(), (it) => (isSame(it.from, it.to) ? undefined : it)));
}
