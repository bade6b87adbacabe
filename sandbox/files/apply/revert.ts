// Works out, from what is on disk, how to take back steps that may have been made in part.

import { type Entry, isFolder, type Step } from "../changes/changes.ts";
import { OWNER_ALL } from "../changes/rewrite.ts";
import { eachFile } from "../disk/disk.ts";
import { childOf, parentOf, type TreePath } from "../tree/paths.ts";
import { nodeAt, type Tree } from "../tree/tree.ts";

const UNFINISHED_FOLDER: Entry = { type: "directory", mode: OWNER_ALL };

type Holds = (path: TreePath, entry: Entry) => Promise<boolean>;

/** `left` are the paths that are at neither end of their step, or that cannot go back for what the user did around them. */
export async function stepsBack(
  tree: Tree,
  steps: Step[],
  holds: Holds,
): Promise<{ back: Step[]; left: TreePath[] }> {
  const back = new Map<TreePath, Step>();
  const left: TreePath[] = [];
  await eachFile(steps, async (step) => {
    const { path, from } = step;
    const found = await halfWayOf(tree, step, holds);
    if (found !== undefined) back.set(path, { path, from: found, to: from });
    else if (!(await holds(path, from))) left.push(path);
  });
  const leave = (path: TreePath): void => void (back.delete(path) && left.push(path));

  const paths = [...back.keys()].sort();
  // A folder in which the user has since put something stays.
  for (const path of paths.toReversed()) {
    const { from, to } = back.get(path) as Step;
    if (isFolder(from) && !isFolder(to) && tree.names(path).some((name) => !back.has(childOf(path, name))))
      leave(path);
  }
  // What has lost its folder stays lost.
  for (const path of paths) {
    const parent = parentOf(path);
    if (!back.has(parent) && !isFolder(nodeAt(tree, parent))) leave(path);
  }
  return { back: [...back.values()], left };
}

/** What a step has left at its path, if it has been made, wholly or in part. */
async function halfWayOf(tree: Tree, { path, from, to }: Step, holds: Holds): Promise<Entry | undefined> {
  if (await holds(path, to)) return to;
  // Between a file and a folder there is a moment with neither, and a folder gets its mode last.
  if (isFolder(from) !== isFolder(to) && from && (await holds(path, null))) return null;
  if (isFolder(to) && isFolder(nodeAt(tree, path))) return to;
  // An earlier revert made the folder again, and was cut off before it set the mode.
  if (isFolder(from) && (await holds(path, UNFINISHED_FOLDER))) return UNFINISHED_FOLDER;
  return undefined;
}
