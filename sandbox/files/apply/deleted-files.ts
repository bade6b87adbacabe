import { collectPaced } from "../../base/paced.ts";
import type { Blobs } from "../changes/blobs.ts";
import type { FileChange, StoredFile } from "../changes/changes.ts";
import { stampHashOf } from "../changes/contents.ts";
import { eachInBatches } from "../disk/disk.ts";
import type { OwnerAccess } from "../disk/owner-access.ts";
import { isReplaced } from "../disk/pinned.ts";
import { nodesOf } from "../tree/folder-cache.ts";
import type { TreePath } from "../tree/paths.ts";
import { DiskTree } from "../tree/tree.ts";
import { ConflictError } from "./conflict.ts";

/**
 * A stage holds no copy of what it merely deletes, and an undo needs one. This copies those files of the workspace
 * at `root` into `blobs`, durably, and gives the changes with their true hashes. Throws a ConflictError for those
 * that the user has changed.
 */
export async function withDeletedFilesCopied(
  changes: FileChange[],
  { root, blobs, ownerAccess }: { root: string; blobs: Blobs; ownerAccess: OwnerAccess },
): Promise<FileChange[]> {
  const nodeAt = nodesOf(ownerAccess.into(new DiskTree(root)));
  const copy = async (path: TreePath, { uncopied, ...file }: StoredFile): Promise<StoredFile | undefined> => {
    const node = nodeAt(path);
    if (node?.type !== "file") return undefined;
    const blob = await blobs.putFile(node, ownerAccess);
    const after = nodeAt(path);
    const found = uncopied === "by hash" ? blob.hash : after?.type === "file" && stampHashOf(after);
    return found === file.hash ? { ...file, ...blob } : undefined;
  };
  const copies = new Map<TreePath, StoredFile>();
  const conflicts: TreePath[] = [];
  await eachInBatches(changes, async ({ path, from }) => {
    if (from?.type !== "file" || !from.uncopied) return;
    const copied = await copy(path, from).catch((error) =>
      isReplaced(error) ? undefined : Promise.reject(error),
    );
    if (copied) copies.set(path, copied);
    else conflicts.push(path);
  });
  if (conflicts.length > 0) throw new ConflictError(conflicts.sort());
  if (copies.size === 0) return changes;
  await blobs.flush();
  return collectPaced(changes, (change) => ({ ...change, from: copies.get(change.path) ?? change.from }));
}
