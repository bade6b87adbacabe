import { filteredPaced, sortedPaced } from "../../base/paced.ts";
import { type Entry, type FileChange, isFolder, isSame } from "../changes/changes.ts";
import { stampHashOf } from "../changes/contents.ts";
import type { FolderModes } from "../changes/rewrite.ts";
import { eachInBatches, hashFile } from "../disk/disk.ts";
import type { OwnerAccess } from "../disk/owner-access.ts";
import { identityOf } from "../disk/tasks/swap.ts";
import { nodesOf } from "../tree/folder-cache.ts";
import { childOf, onDisk, parentOf, type TreePath } from "../tree/paths.ts";
import { DiskTree, type TreeNode } from "../tree/tree.ts";
import { ConflictError } from "./conflict.ts";

/** What lets a comparison read locked files. */
export interface Unlocking {
  ownerAccess: OwnerAccess;
  /** The original modes of the folders that have been made writable. */
  opened: FolderModes;
}

/** One pass that compares the user's files with what is expected of them. */
export class Comparison {
  /** The identity of each file and link when it was compared, to notice a save since then. */
  readonly identities = new Map<TreePath, string | undefined>();
  /** The pipes and sockets in folders that go. They hold nothing, and no stage knows of them. */
  readonly strays: TreePath[] = [];
  readonly tree: DiskTree;
  readonly nodeAt: (path: TreePath) => TreeNode | undefined;
  readonly #unlocking: Unlocking | undefined;

  constructor(root: string, unlocking?: Unlocking) {
    this.tree = new DiskTree(root);
    this.nodeAt = nodesOf(this.tree);
    this.#unlocking = unlocking;
  }

  async holds(path: TreePath, expected: Entry): Promise<boolean> {
    const node = this.nodeAt(path) ?? null;
    if (node?.type === "other") return false;
    if (node?.type === "directory")
      return isSame({ ...node, mode: this.#unlocking?.opened.get(path) ?? node.mode }, expected);
    if (node === null) return expected === null;
    this.identities.set(path, identityOf(onDisk(this.tree.root, path)));
    // Read again after the identity was taken, so that a save between the two is not missed.
    const leaf = this.tree.node(path);
    if (leaf?.type !== "file") return leaf?.type === "symlink" && isSame(leaf, expected);
    if (expected?.type !== "file" || expected.size !== leaf.size || expected.mode !== leaf.mode) return false;
    if (expected.uncopied === "by stamp") return stampHashOf(leaf) === expected.hash;
    const hash = await hashFile(leaf.source).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EACCES" || !this.#unlocking) throw error;
      return hashFile(this.#unlocking.ownerAccess.open(leaf.source));
    });
    return hash === expected.hash;
  }

  /** Throws a ConflictError if the changes would overwrite or remove anything that they do not expect. */
  async check(changes: FileChange[], isChanged: (path: TreePath) => boolean): Promise<void> {
    const conflictsOf = async ({ path, from, to, raced }: FileChange): Promise<TreePath[]> => {
      const hasFolder = isChanged(parentOf(path)) || isFolder(this.nodeAt(parentOf(path)));
      if (raced || !hasFolder || !(await this.holds(path, from))) return [path];
      if (!isFolder(from) || isFolder(to)) return [];
      const inside = this.tree.names(path).map((name) => childOf(path, name));
      const unknown = Object.groupBy(
        inside.filter((inner) => !isChanged(inner)),
        (inner) => (this.tree.node(inner)?.type === "other" ? "strays" : "conflicts"),
      );
      for (const stray of unknown.strays ?? []) this.strays.push(stray);
      return unknown.conflicts ?? [];
    };
    const conflicts: TreePath[] = [];
    await eachInBatches(await this.#withoutSurelyNew(changes, isChanged), async (change) => {
      const found = await conflictsOf(change).catch((error: NodeJS.ErrnoException) => {
        if (error.code === "ENOENT" || error.code === "ENOTDIR") return [change.path];
        if (error.code === "EACCES" && !this.#unlocking) return [];
        throw error;
      });
      for (const path of found) conflicts.push(path);
    });
    if (conflicts.length > 0)
      throw new ConflictError(await sortedPaced(conflicts, (a, b) => (a < b ? -1 : 1)));
  }

  /** Nothing can be in the way of a new path in a new folder that the user does not have. An install is mostly those. */
  #withoutSurelyNew(changes: FileChange[], isChanged: (path: TreePath) => boolean): Promise<FileChange[]> {
    const absent = new Map<TreePath, boolean>();
    const isAbsent = (folder: TreePath): boolean => {
      try {
        return isChanged(folder) && this.nodeAt(folder) === undefined;
      } catch {
        return false;
      }
    };
    return filteredPaced(changes, ({ path, from, raced }) => {
      if (from || raced) return true;
      const folder = parentOf(path);
      const isNew = absent.get(folder) ?? isAbsent(folder);
      absent.set(folder, isNew);
      return !isNew;
    });
  }
}
