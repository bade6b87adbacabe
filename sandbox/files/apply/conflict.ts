import { FileError, listed, type TreePath } from "../tree/paths.ts";

/** The user has changed these paths, so a transfer would destroy something of theirs. */
export class ConflictError extends FileError {
  readonly paths: TreePath[];

  constructor(paths: TreePath[]) {
    super("ECONFLICT", listed(paths));
    this.paths = paths;
  }
}
