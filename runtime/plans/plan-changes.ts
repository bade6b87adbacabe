import type { Blobs } from "../../sandbox/files/changes/blobs.ts";
import type { FileChange } from "../../sandbox/files/changes/changes.ts";
import { changesToApply } from "../../sandbox/files/changes/file-changes.ts";
import type { Tree } from "../../sandbox/files/tree/tree.ts";
import type { Store } from "../store/store.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { PlanBranch, PlanCommits } from "./plan-commits.ts";
import type { Stages } from "./stages.ts";
import type { UndoFolders } from "./undo-folders.ts";

export interface PlanChanges {
  fileChanges: FileChange[];
  blobs: Blobs;
  /** The user's own files. Undefined for a plan without a workspace. */
  workspace: Tree | undefined;
  branches: PlanBranch[];
}

interface ChangeReaderParts {
  store: Store;
  stages: Stages;
  undoFolders: UndoFolders;
  commits: PlanCommits;
}

export class ChangeReader {
  readonly #parts: ChangeReaderParts;

  constructor(parts: ChangeReaderParts) {
    this.#parts = parts;
  }

  /** What an apply would do or, for an applied plan, did. */
  async of(plan: Plan): Promise<PlanChanges> {
    const { store, stages, undoFolders, commits } = this.#parts;
    const workspace = stages.workspaceOf(plan);
    const stage = plan.ended_ms === null ? stages.of(plan) : undefined;
    if (stage) {
      const fileChanges = await changesToApply(stage.tree.changes);
      return { fileChanges, blobs: stage.tree.blobs, workspace, branches: await commits.branchesOf(plan) };
    }
    const fileChanges = store.transfers.transferChanges(plan.id) ?? [];
    return { fileChanges, blobs: undoFolders.blobs(plan.id), workspace, branches: [] };
  }
}
