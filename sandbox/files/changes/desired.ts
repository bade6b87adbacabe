// What a tool or a program asks a draft to hold.
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { eachPaced } from "../../base/paced.ts";
import { pacer } from "../../base/pacer.ts";
import { nodesOf } from "../tree/folder-cache.ts";
import { foldCase } from "../tree/letter-case.ts";
import { childOf, FileError, nameOf, parentOf, shown, type TreePath } from "../tree/paths.ts";
import { nodeAt, type Tree, type TreeNode, walkTree } from "../tree/tree.ts";
import { type Entry, isFolder } from "./changes.ts";
import type { StagedTree } from "./staged-tree.ts";

/** Node can read the umask only by setting it, so it is read once, before any other thread makes files. */
const UMASK = process.umask();
export const NEW_FILE_MODE = 0o666 & ~UMASK;
export const NEW_FOLDER: Entry = { type: "directory", mode: 0o777 & ~UMASK };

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
  if (!hidden.hasRules && hidden.home === undefined) return { desired: all, hiddenWrites: [] };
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

type Wanted = Map<TreePath, DesiredEntry[1]>;

/** Adds the folders above each path, and the removal of all that is in a folder that goes. Throws past `most` paths. */
export async function completed(desired: DesiredEntry[], tree: StagedTree, most: number): Promise<Wanted> {
  const wanted: Wanted = new Map();
  const want = (path: TreePath, node: DesiredEntry[1]): void => {
    if (wanted.set(path, node).size > most)
      throw new FileError("EDQUOT", `one job may change ${SANDBOX_LIMITS.paths_per_job} paths`);
  };
  const existing = nodesOf(tree);
  await eachPaced(desired, ([path, node]) => {
    if (path.length > SANDBOX_LIMITS.path_bytes || nameOf(path).length > SANDBOX_LIMITS.file_name_bytes)
      throw new FileError("ENAMETOOLONG", `the path "${shown(path).slice(0, 100)}…" is too long`);
    // Skip the removal of a path that is already gone, or its folders would be created again for it.
    if (isRemoval(node) && !existing(path)) wanted.delete(path);
    else want(path, node);
  });

  const pace = pacer();
  const gone = new Set<TreePath>();
  const providedFor = new Set<TreePath>([""]);
  for (const path of [...wanted.keys()]) {
    await pace();
    if (gone.has(path)) continue;
    for (let folder = parentOf(path); !providedFor.has(folder); folder = parentOf(folder)) {
      providedFor.add(folder);
      if (wanted.has(folder) || isFolder(tree.changes.get(folder)?.entry)) continue;
      const node = existing(folder);
      want(folder, node?.type === "directory" ? node : NEW_FOLDER);
    }
    if (isFolder(wanted.get(path)) || !isFolder(existing(path))) continue;
    await eachPaced(walkTree(tree, path), ([inner]) => {
      want(inner, null);
      gone.add(inner);
    });
  }
  return wanted;
}

/**
 * Throws if two names differ only in case. A command can make such a pair on the stage's file system, but
 * the workspace's could not hold it.
 */
export async function assertDistinct(wanted: Wanted, tree: Tree): Promise<void> {
  const existing = nodesOf(tree);
  const taken = new Map<TreePath, Map<string, TreePath>>();
  const takenIn = (folder: TreePath): Map<string, TreePath> => {
    const present = isFolder(existing(folder)) ? tree.names(folder) : [];
    const untouched = present.map((name) => childOf(folder, name)).filter((path) => !wanted.has(path));
    return new Map(untouched.map((path) => [foldCase(path), path]));
  };
  await eachPaced(wanted, ([path, node]) => {
    if (isRemoval(node)) return;
    const beside = taken.get(parentOf(path)) ?? takenIn(parentOf(path));
    const clash = beside.get(foldCase(path));
    if (clash !== undefined) {
      const names = `"${shown(clash)}" and "${shown(path)}"`;
      throw new FileError("EEXIST", `${names} are one name here: the workspace's file system ignores case`);
    }
    taken.set(parentOf(path), beside.set(foldCase(path), path));
  });
}
