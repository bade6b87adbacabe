// Prepares the new versions of a transfer's files under temporary names, where they disturb nothing.
import { lstatSync } from "node:fs";
import { chmod, lchown } from "node:fs/promises";
import { collectPaced, eachPaced } from "../../base/paced.ts";
import type { Blobs } from "../changes/blobs.ts";
import { type FileChange, isFolder, isLeaf } from "../changes/changes.ts";
import { sortedByPath } from "../changes/file-changes.ts";
import { create, makeFolders, type PathTransition } from "../changes/rewrite.ts";
import { eachFile, eachInBatches, unless } from "../disk/disk.ts";
import { flushAll } from "../disk/flush-all.ts";
import { isLocked, OWNER_READ } from "../disk/owner-access.ts";
import { diskPathOf } from "../disk/tasks/effort.ts";
import { nodesOf } from "../tree/folder-cache.ts";
import { childOf, nameOf, onDisk, parentOf, type TreePath } from "../tree/paths.ts";
import type { Tree } from "../tree/tree.ts";
import type { Temporaries } from "./temporaries.ts";

/**
 * Writes and flushes all that is new, and gives the transitions that are left to make. A new folder is prepared
 * whole, with all that it holds, so that one rename puts it in place.
 */
export async function prepareIncoming(
  changes: FileChange[],
  { tree, blobs, temporaries }: { tree: Tree; blobs: Blobs; temporaries: Temporaries },
): Promise<PathTransition[]> {
  const newFolders = new Map<TreePath, TreePath>();
  const incomingOf = (path: TreePath): TreePath => {
    const folder = newFolders.get(parentOf(path));
    return folder === undefined ? temporaries.incomingOf(path) : childOf(folder, nameOf(path));
  };
  const transitions: PathTransition[] = [];
  await eachPaced(await sortedByPath(changes), (change) => {
    const { path, from, to } = change;
    if (!newFolders.has(parentOf(path))) transitions.push(change);
    else if (isFolder(to)) transitions.push({ path, from: to, to });
    if (isFolder(to) && !isFolder(from)) newFolders.set(path, incomingOf(path));
  });
  await makeFolders(tree.root, [...newFolders.values()]);
  const written = await collectPaced(newFolders.values(), (folder) => diskPathOf(onDisk(tree.root, folder)));

  const existing = nodesOf(tree);
  const locked: [file: Buffer, mode: number][] = [];
  await eachInBatches(changes, async ({ path, from, to }) => {
    const node = isLeaf(to) ? blobs.nodeOf(to) : undefined;
    if (!node) return;
    const incoming = onDisk(tree.root, incomingOf(path));
    if (node.type !== "file") return create(incoming, node);
    // The file stays readable until it is flushed, since flushing has to open it.
    await create(incoming, { ...node, mode: node.mode | OWNER_READ });
    written.push(diskPathOf(incoming));
    if (isLocked(node)) locked.push([incoming, node.mode]);
    const old = from?.type === "file" ? existing(path) : undefined;
    const owner = old?.type === "file" && lstatSync(old.source, { throwIfNoEntry: false });
    if (owner) await lchown(incoming, owner.uid, owner.gid).catch(unless("EPERM", "EINVAL"));
  });
  await flushAll(written);
  await eachFile(locked, ([file, mode]) => chmod(file, mode));
  return transitions;
}
