import type { Plan } from "../store/tables/plans.ts";

/** A branch that an apply makes in the user's repository. */
export interface PlanBranch {
  /** Without `refs/heads/`. */
  name: string;
  /** The id of the commit that it points to. */
  tip: string;
  /** Its commits that the repository did not have, newest first. A long list is cut. */
  commits: { id: string; subject: string }[];
  commit_count: number;
}

/** The branches that an apply would make. */
export interface BranchApply {
  branches: PlanBranch[];
  /**
   * One line for each part of the plan's commits that no apply can bring, with the reason, and for each branch that holds
   * changes which the plan's files do not show. For an apply as a branch, they also name the changes that it leaves out.
   */
  warnings: string[];
}

/** What an apply needs of git. That runs in a jail, which lies above plans and cannot be imported. */
export interface PlanCommits {
  /** What a plain apply of this open plan would do. It changes nothing. */
  ofPlainApply(plan: Plan): Promise<BranchApply>;
  /**
   * First the branch that holds the plan's commits, and one more for what it left uncommitted. Then any other branch
   * of the plan's that this one does not contain. It changes nothing of the user's. Throws a RequestError if the name
   * is invalid or taken, the workspace is in no repository, or there is nothing to commit.
   */
  asBranch(plan: Plan, name: string): Promise<BranchApply>;
  /** Copies the objects into the user's repository, and makes all of these branches or none. */
  create(plan: Plan, branches: PlanBranch[]): Promise<void>;
  /**
   * Removes those that are still at their tips and not checked out, and gives the names of the others that exist.
   * It needs no stage, and is safe to repeat, also after a crash in `create`.
   */
  remove(plan: Plan, branches: PlanBranch[]): Promise<string[]>;
}
