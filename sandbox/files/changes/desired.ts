// What a tool or a program asks a draft to hold.
import { pacer } from "../../base/pacer.ts";
import { parentOf, type TreePath } from "../tree/paths.ts";
import { nodeAt, type Tree, type TreeNode } from "../tree/tree.ts";
import { type Entry, isFolder } from "./changes.ts";

/**
 * What should be at a path:
 * a node whose bytes must be copied, an entry whose bytes are stored, or null for nothing.
 */
export type DesiredEntry = [path: TreePath, wanted: TreeNode | Entry];

/** An overlay shows a removed path as a device, and no device is staged. */
export const isRemoval = (wanted: DesiredEntry[1]): boolean => wanted === null || wanted.type === "other";

/** Takes out what is desired at hidden paths. Of a hidden folder that was written, it names only the folder. */
export async function withoutHidden(
  all: DesiredEntry[],
  tree: Tree,
): Promise<{ desired: DesiredEntry[]; hiddenWrites: TreePath[] }> {
  const { hidden } = tree;
  const desired: DesiredEntry[] = [];
  const written = new Set<TreePath>();
  const pace = pacer();
  for (const [path, want] of all) {
    await pace();
    if (hidden.isInHome(path)) continue;
    if (!hidden.has(path, true) && !hidden.has(path, isFolder(want))) desired.push([path, want]);
    // A rule for folders does not hide a file of that name which is already there, nor the reverse.
    else if (nodeAt(tree, path)) desired.push([path, hidden.has(path, isFolder(want)) ? null : want]);
    else if (!isRemoval(want)) written.add(path);
  }
  return { desired, hiddenWrites: [...written].filter((path) => !written.has(parentOf(path))) };
}
