// Works out, from what is on disk, how to take back file changes that may have been made only in part.

import { type Entry, type FileChange, isFolder } from "../changes/changes.ts";
import { OWNER_ALL } from "../changes/rewrite.ts";
import { eachFile } from "../disk/disk.ts";
import { childOf, parentOf, type TreePath } from "../tree/paths.ts";
import { nodeAt, type Tree } from "../tree/tree.ts";

const UNFINISHED_FOLDER: Entry = { type: "directory", mode: OWNER_ALL };

type Holds = (path: TreePath, entry: Entry) => Promise<boolean>;

/**
 * Gives the changes that restore the old state (`back`), and the paths that cannot be restored (`left`)
 * because the user has since changed them or their folders.
 */
export async function changesToRevert(
  tree: Tree,
  changes: FileChange[],
  holds: Holds,
): Promise<{ back: FileChange[]; left: TreePath[] }> {
  const back = new Map<TreePath, FileChange>();
  const left: TreePath[] = [];
  await eachFile(changes, async (change) => {
    const { path, from } = change;
    const found = await progressOf(tree, change, holds);
    if (found !== undefined) back.set(path, { path, from: found, to: from });
    else if (!(await holds(path, from))) left.push(path);
  });
  const leave = (path: TreePath): void => void (back.delete(path) && left.push(path));

  const paths = [...back.keys()].sort();
  // A folder is not removed if the user has since put something in it.
  for (const path of paths.toReversed()) {
    const { from, to } = back.get(path) as FileChange;
    if (isFolder(from) && !isFolder(to) && tree.names(path).some((name) => !back.has(childOf(path, name))))
      leave(path);
  }
  // A path is not restored if the user has since removed its folder.
  for (const path of paths) {
    const parent = parentOf(path);
    if (!back.has(parent) && !isFolder(nodeAt(tree, parent))) leave(path);
  }
  return { back: [...back.values()], left };
}

/** What a change has left at its path, if it was made wholly or in part. Otherwise undefined. */
async function progressOf(
  tree: Tree,
  { path, from, to }: FileChange,
  holds: Holds,
): Promise<Entry | undefined> {
  if (await holds(path, to)) return to;
  // When a file replaces a folder or the reverse, there is a moment with neither.
  // A new folder gets its mode last.
  if (isFolder(from) !== isFolder(to) && from && (await holds(path, null))) return null;
  if (isFolder(to) && isFolder(nodeAt(tree, path))) return to;
  // An earlier revert made the folder again, and was cut off before it set the mode.
  if (isFolder(from) && (await holds(path, UNFINISHED_FOLDER))) return UNFINISHED_FOLDER;
  return undefined;
}
