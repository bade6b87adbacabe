import type { Setting } from "../../sandbox/process/contents/git/config.ts";
import type { History } from "./git-folder.ts";

export interface UserRefs {
  /** The full names of the refs, and of unborn branches that are checked out. */
  names: string[];
  /** A line `^ID` for each of them and for each worktree's HEAD, as `git rev-list` takes it. */
  exclusions: Buffer;
  /** It changes whenever those do. */
  version: string;
}

/** Where a plan's commits go, as it is now: the user's repository, or one that the apply will make. */
export interface Destination {
  workspace: string;
  /** The workspace's path among the working files, with a slash at its end unless it is empty. */
  prefix: string;
  history: History;
  /** All that hold in the workspace, weakest first. */
  settings: Setting[];
  refs: UserRefs;
}
