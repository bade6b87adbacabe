// Changes a folder on disk from one state to another. Both applying a plan and projecting a stage use this.
import { chmodSync, lstatSync, mkdirSync, type PathLike, rmdirSync, unlinkSync } from "node:fs";
import { chmod, symlink, utimes } from "node:fs/promises";
import { pacer } from "../../base/pacer.ts";
import { copyBytes } from "../disk/copy-bytes.ts";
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

/** The mode that a new or read-only folder has while files are written in it. */
export const OWNER_ALL = 0o700;
const OWNER_SEARCH = 0o100;
const PERMISSIONS = 0o777;

/** Creates a file or link at a path where nothing exists yet. */
export async function create(target: PathLike, node: TreeNode): Promise<void> {
  if (node.type === "symlink") await symlink(Buffer.from(node.target, "latin1"), target);
  if (node.type !== "file") return;
  await copyBytes(node.source, target, "wx");
  await utimes(target, node.mtime_ms / 1000, node.mtime_ms / 1000);
  await chmod(target, node.mode);
}

/** The original modes of the read-only folders that were opened, which means made writable for a while. */
export type FolderModes = ReadonlyMap<TreePath, number>;

export interface RewriteHooks<Item> {
  /** Runs before read-only folders are opened. It gets those folders, and any that were opened earlier. */
  willOpen?(folders: FolderModes): Promise<void>;
  /**
   * Runs after read-only folders are opened, and before anything else changes. It returns the transitions to
   * make, whose paths must be among those given to `rewrite`.
   */
  choose?(opened: FolderModes): Promise<Item[]>;
  /** Removes a file or link. By default it is unlinked. */
  remove?(transition: Item, target: Buffer): Promise<unknown>;
  /** Puts a file or link at its path. An old file or link may still be there, and must be replaced. */
  place(transition: Item, target: Buffer): Promise<unknown>;
  /** Runs last, also after a failure, while the folders are still open. */
  tidy?(): Promise<void>;
}

/**
 * Makes the transitions under `root`, following no links.
 * To remove a folder, they must also remove all that is in it.
 */
export async function rewrite<Item extends PathTransition>(
  root: string,
  transitions: Item[],
  hooks: RewriteHooks<Item>,
): Promise<void> {
  const pace = pacer();
  let ordered = transitions.toSorted(byPath);
  const modes = new Map<TreePath, number>();
  try {
    // A folder without search permission hides the folders inside it, so repeat until no more are found.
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

/** Sets a folder's permissions, and keeps its set-group-id and sticky bits, which stages do not track. */
export function setPermissions(folder: Buffer, permissions: number): void {
  const stats = lstatSync(folder, { throwIfNoEntry: false });
  // Skip a needless chmod, which would fail on another user's folder.
  if (stats?.isDirectory() && (stats.mode & PERMISSIONS) !== permissions)
    chmodSync(folder, (stats.mode & 0o7000) | permissions);
}

/**
 * The read-only folders on these paths that are not yet opened.
 * One inside an unsearchable folder is not found.
 */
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
