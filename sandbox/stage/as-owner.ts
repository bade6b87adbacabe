// A user's own file or folder may have a mode that locks even the user out. A stage must still keep and compare it.
import { chmodSync, constants, lstatSync, openSync } from "node:fs";
import { foldersAbove, onDisk, parentOf } from "../workspace/paths.ts";
import type { Tree } from "../workspace/tree.ts";

export const OWNER_READ = 0o400;
const OWNER_LIST = 0o500;

/** Whether even its owner may not read it. */
export function isLocked(node: { type: string; mode?: number } | null | undefined): boolean {
  const needed = node?.type === "directory" ? OWNER_LIST : OWNER_READ;
  return node?.mode !== undefined && (node.mode & needed) !== needed;
}

/** If `work` is denied, does it again with the owner let in along `path`. The modes are back before this returns. */
function asOwner<Result>(path: Buffer, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EACCES") throw error;
  }
  using restore = new DisposableStack();
  const whole = path.toString("latin1");
  for (const part of [...foldersAbove(whole).slice(1), whole].map((it) => Buffer.from(it, "latin1"))) {
    const stats = lstatSync(part);
    const needed = stats.isDirectory() ? OWNER_LIST : OWNER_READ;
    if (stats.isSymbolicLink() || stats.uid !== process.getuid?.() || (stats.mode & needed) === needed)
      continue;
    chmodSync(part, stats.mode | needed);
    restore.defer(() => chmodSync(part, stats.mode));
  }
  return work();
}

/** Only for the user's own paths: in a folder that a jail can write, a link could lead this anywhere. */
export function openAsOwner(file: Buffer): number {
  return asOwner(file, () =>
    openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK),
  );
}

/** A workspace whose locked folders can be looked into. */
export function seenAsOwner(workspace: Tree): Tree {
  const { root, hidden } = workspace;
  return {
    root,
    hidden,
    get ignoresCase() {
      return workspace.ignoresCase;
    },
    node: (path) => asOwner(onDisk(root, parentOf(path)), () => workspace.node(path)),
    names: (folder) => asOwner(onDisk(root, folder), () => workspace.names(folder)),
  };
}
