// A plan can remove a folder without knowing that hidden files lie in it. An apply must leave those in place.
import { filteredPaced } from "../../base/paced.ts";
import { pacer } from "../../base/pacer.ts";
import { type FileChange, isFolder } from "../changes/changes.ts";
import type { OwnerAccess } from "../disk/owner-access.ts";
import { nodesOf } from "../tree/folder-cache.ts";
import { childOf, foldersAbove, type TreePath } from "../tree/paths.ts";
import { DiskTree, type Tree } from "../tree/tree.ts";

export interface SparedChanges {
  /** The changes, without the removal of any folder around a hidden file. */
  fileChanges: FileChange[];
  /** The folders around hidden files in whose place the plan puts a file or a link. That cannot be done. */
  blocked: TreePath[];
}

export async function spareHiddenFiles(
  changes: FileChange[],
  { root, hidden }: Tree,
  ownerAccess: OwnerAccess,
): Promise<SparedChanges> {
  if (!hidden.hasRules) return { fileChanges: changes, blocked: [] };
  const disk = ownerAccess.into(new DiskTree(root));
  const removals = await filteredPaced(changes, ({ from, to }) => isFolder(from) && !isFolder(to));
  const staying = new Set<TreePath>();
  const nodeAt = nodesOf(disk);
  const pace = pacer();
  for (const { path } of removals) {
    for (const name of isFolder(nodeAt(path)) ? disk.names(path) : []) {
      const inner = childOf(path, name);
      await pace();
      if (!hidden.has(inner, isFolder(disk.node(inner)))) continue;
      for (const folder of foldersAbove(inner)) staying.add(folder);
      break;
    }
  }
  return {
    fileChanges: await filteredPaced(changes, ({ path, to }) => !(to === null && staying.has(path))),
    blocked: removals.filter(({ path, to }) => to !== null && staying.has(path)).map(({ path }) => path),
  };
}
