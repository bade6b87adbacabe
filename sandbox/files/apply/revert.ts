// Works out, from what is on disk, how to take back file changes that may have been made only in part.
import { collectPaced, eachPaced } from "../../base/paced.ts";
import { type Entry, type FileChange, isFolder } from "../changes/changes.ts";
import { sortedByPath } from "../changes/file-changes.ts";
import { OWNER_ALL } from "../changes/rewrite.ts";
import { eachInBatches } from "../disk/disk.ts";
import { childOf, parentOf, type TreePath } from "../tree/paths.ts";
import type { Comparison } from "./comparison.ts";

const UNFINISHED_FOLDER: Entry = { type: "directory", mode: OWNER_ALL };

/**
 * Gives the changes that restore the old state (`back`), and the paths that cannot be restored (`left`)
 * because the user has since changed them or their folders.
 */
export async function changesToRevert(
  changes: FileChange[],
  now: Comparison,
): Promise<{ back: FileChange[]; left: TreePath[] }> {
  const back = new Map<TreePath, FileChange>();
  const left: TreePath[] = [];
  await eachInBatches(changes, async (change) => {
    const { path, from } = change;
    const found = await progressOf(change, now);
    if (found !== undefined) back.set(path, { path, from: found, to: from });
    else if (!(await now.holds(path, from))) left.push(path);
  });
  const leave = (path: TreePath): void => void (back.delete(path) && left.push(path));

  const sorted = await sortedByPath([...back.values()]);
  // A folder is not removed if the user has since put something in it.
  await eachPaced(sorted.toReversed(), ({ path, from, to }) => {
    if (
      isFolder(from) &&
      !isFolder(to) &&
      now.tree.names(path).some((name) => !back.has(childOf(path, name)))
    )
      leave(path);
  });
  // A path is not restored if the user has since removed its folder.
  await eachPaced(sorted, ({ path }) => {
    const parent = parentOf(path);
    if (!back.has(parent) && !isFolder(now.nodeAt(parent))) leave(path);
  });
  return { back: await collectPaced(sorted, ({ path }) => back.get(path)), left };
}

/** What a change has left at its path, if it was made wholly or in part. Otherwise undefined. */
async function progressOf({ path, from, to }: FileChange, now: Comparison): Promise<Entry | undefined> {
  if (await now.holds(path, to)) return to;
  // When a file replaces a folder or the reverse, there is a moment with neither.
  // A new folder gets its mode last.
  if (isFolder(from) !== isFolder(to) && from && (await now.holds(path, null))) return null;
  if (isFolder(to) && isFolder(now.nodeAt(path))) return to;
  // An earlier revert made the folder again, and was cut off before it set the mode.
  if (isFolder(from) && (await now.holds(path, UNFINISHED_FOLDER))) return UNFINISHED_FOLDER;
  return undefined;
}
