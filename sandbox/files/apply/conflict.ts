import { FileError, listed, type TreePath } from "../tree/paths.ts";

const INSTALLED = /(^|\/)node_modules\//;

/** The user has changed these paths, so a transfer would destroy something of theirs. */
export class ConflictError extends FileError {
  readonly paths: TreePath[];

  constructor(paths: TreePath[]) {
    // Only the first few are named, and a source file matters more than an installed one.
    const { own = [], installed = [] } = Object.groupBy(paths, (path) =>
      INSTALLED.test(path) ? "installed" : "own",
    );
    super("ECONFLICT", listed(own.concat(installed)));
    this.paths = paths;
  }
}
