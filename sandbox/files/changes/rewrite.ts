// Brings a folder on disk from one state to another. Applying a plan and laying out a stage are both this.
import { chmodSync, constants, lstatSync, mkdirSync, type PathLike, rmdirSync, unlinkSync } from "node:fs";
import { chmod, copyFile, symlink, utimes } from "node:fs/promises";
import { pacer } from "../../base/pacer.ts";
import { eachFile } from "../disk/disk.ts";
import { foldersAbove, onDisk, type TreePath } from "../tree/paths.ts";
import type { TreeNode } from "../tree/tree.ts";
import { byPath, isFolder } from "./changes.ts";

type NodeKind = { type: string; mode?: number } | null | undefined;

export interface PathTransition {
  path: TreePath;
  from: NodeKind;
  to: NodeKind;
}

/** The mode of a new folder until it is filled, and what a read-only one is given meanwhile. */
export const OWNER_ALL = 0o700;
const OWNER_SEARCH = 0o100;
const PERMISSIONS = 0o777;

/** Makes a file or link where there is nothing. */
export async function create(target: PathLike, node: TreeNode): Promise<void> {
  if (node.type === "symlink") await symlink(Buffer.from(node.target, "latin1"), target);
  if (node.type !== "file") return;
  await copyFile(node.source, target, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
  await utimes(target, node.mtime_ms / 1000, node.mtime_ms / 1000);
  await chmod(target, node.mode);
}

/** Folders, with their true modes. */
export type FolderModes = ReadonlyMap<TreePath, number>;

export interface RewriteHooks<Item> {
  /** Runs before read-only folders are opened. It gets those, and any that were opened before. */
  willOpen?(folders: FolderModes): Promise<void>;
  /**
   * Runs before anything is changed, save that read-only folders have been opened. It gets their true modes,
   * and gives the moves to make, whose paths must be among those of the given moves.
   */
  choose?(opened: FolderModes): Promise<Item[]>;
  /** Takes away what is not a folder. By default it is unlinked. */
  remove?(transition: Item, target: Buffer): Promise<unknown>;
  /** Puts what is not a folder at its path. If the same kind of thing was there, it still is. */
  place(transition: Item, target: Buffer): Promise<unknown>;
  /** Runs last, also after a failure, while the folders are still open. */
  tidy?(): Promise<void>;
}

/** `moves` must cover all that a removed folder holds. No link is followed. */
export async function rewrite<Item extends PathTransition>(
  root: string,
  transitions: Item[],
  hooks: RewriteHooks<Item>,
): Promise<void> {
  const pace = pacer();
  let ordered = transitions.toSorted(byPath);
  const modes = new Map<TreePath, number>();
  try {
    // A folder that cannot be searched hides those inside it, which are then found by the next pass.
    for (;;) {
      const locked = lockedFolders(root, ordered, modes);
      if (locked.size === 0) break;
      await hooks.willOpen?.(new Map([...modes, ...locked]));
      for (const [folder, mode] of locked) {
        setPermissions(onDisk(root, folder), mode | OWNER_ALL);
        modes.set(folder, mode);
      }
    }
    if (hooks.choose) ordered = (await hooks.choose(modes)).toSorted(byPath);
    for (const transition of ordered.toReversed()) {
      const { path, from, to } = transition;
      if (from && (!to || isFolder(from) !== isFolder(to))) {
        const target = onDisk(root, path);
        if (isFolder(from)) rmdirSync(target);
        else if (hooks.remove) await hooks.remove(transition, target);
        else unlinkSync(target);
        modes.delete(path);
      }
      await pace();
    }
    for (const { path, from, to } of ordered.filter((transition) => isFolder(transition.to))) {
      if (!isFolder(from)) mkdirSync(onDisk(root, path), OWNER_ALL);
      modes.set(path, to?.mode ?? OWNER_ALL);
      await pace();
    }
    const leaves = ordered.filter(({ to }) => to && !isFolder(to));
    await eachFile(leaves, (transition) => hooks.place(transition, onDisk(root, transition.path)));
  } finally {
    await hooks.tidy?.();
    for (const path of [...modes.keys()].sort().reverse())
      setPermissions(onDisk(root, path), modes.get(path) ?? OWNER_ALL);
  }
}

/** Keeps a folder's set-group-id and sticky bits, which stages do not track. */
export function setPermissions(folder: Buffer, permissions: number): void {
  const stats = lstatSync(folder, { throwIfNoEntry: false });
  // Another user's folder refuses even the mode that it has.
  if (stats?.isDirectory() && (stats.mode & PERMISSIONS) !== permissions)
    chmodSync(folder, (stats.mode & 0o7000) | permissions);
}

/** The read-only folders that are in the way and have not been opened, as far as they can be seen. */
function lockedFolders(root: string, transitions: PathTransition[], opened: FolderModes): FolderModes {
  const searchable = new Set<TreePath>();
  const locked = new Map<TreePath, number>();
  for (const { path, from } of transitions) {
    for (const folder of [...foldersAbove(path), ...(isFolder(from) ? [path] : [])]) {
      if (searchable.has(folder)) continue;
      const stats = lstatSync(onDisk(root, folder), { throwIfNoEntry: false });
      if (!stats?.isDirectory()) break;
      if ((stats.mode & OWNER_ALL) !== OWNER_ALL && !opened.has(folder))
        locked.set(folder, stats.mode & PERMISSIONS);
      if (!(stats.mode & OWNER_SEARCH)) break;
      searchable.add(folder);
    }
  }
  return locked;
}
