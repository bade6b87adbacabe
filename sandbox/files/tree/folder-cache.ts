import { parentOf, type TreePath } from "./paths.ts";
import type { Tree, TreeNode } from "./tree.ts";

/**
 * `nodeAt` for many paths. It looks at each folder above them once, and not once for each path. What it has found
 * of a folder grows old, so make one for each pass.
 */
export function nodesOf(tree: Tree): (path: TreePath) => TreeNode | undefined {
  const isFolderAt = new Map<TreePath, boolean>([["", true]]);
  const isRealFolder = (folder: TreePath): boolean => {
    let isReal = isFolderAt.get(folder);
    if (isReal === undefined) {
      isReal = isRealFolder(parentOf(folder)) && tree.node(folder)?.type === "directory";
      isFolderAt.set(folder, isReal);
    }
    return isReal;
  };
  return (path) => (isRealFolder(parentOf(path)) ? tree.node(path) : undefined);
}
