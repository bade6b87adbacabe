// Changes a folder on disk from one state to another. Both applying a plan and projecting a stage use this.
import { chmodSync, lstatSync } from "node:fs";
import { symlink } from "node:fs/promises";
import { chunksOf, eachPaced, filteredPaced, sortedPaced } from "../../base/paced.ts";
import { copyBytes } from "../disk/copy-bytes.ts";
import { eachInBatches } from "../disk/disk.ts";
import { runTask } from "../disk/task-runner.ts";
import { diskPathOf } from "../disk/tasks/effort.ts";
import { onDisk, parentOf, type TreePath } from "../tree/paths.ts";
import type { FileNode, TreeNode } from "../tree/tree.ts";
import { isFolder } from "./changes.ts";
import { sortedByPath } from "./file-changes.ts";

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
const FOLDERS_PER_TASK = 500;

/** With "wx" the target must be new. With "w" it is written in place. */
export const copyTo = (
  target: Buffer,
  { source, mode, mtime_ms }: FileNode,
  flags: "w" | "wx",
): Promise<void> => copyBytes(source, target, flags, { mode, mtime_ms });

/** Creates a file or link at a path where nothing exists yet. */
export async function create(target: Buffer, node: TreeNode): Promise<void> {
  if (node.type === "symlink") await symlink(Buffer.from(node.target, "latin1"), target);
  if (node.type === "file") await copyTo(target, node, "wx");
}

/** Removes a file or link, if one is there. */
export const unlink = (target: Buffer): Promise<void> => runTask("unlinkFile", diskPathOf(target));

/** Makes folders in the given order, with the mode `OWNER_ALL`. */
export async function makeFolders(root: string, paths: TreePath[]): Promise<void> {
  for (const some of chunksOf(paths, FOLDERS_PER_TASK))
    await runTask("makeFolders", {
      folders: some.map((path) => diskPathOf(onDisk(root, path))),
      mode: OWNER_ALL,
    });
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
  remove?(transition: Item): Promise<unknown>;
  /** Puts a folder where nothing is. By default it is an empty one. Its mode is set later. */
  makeFolder?(transition: Item): Promise<unknown>;
  /** Puts a file or link at its path. An old file or link may still be there, and must be replaced. */
  place(transition: Item, target: Buffer): Promise<unknown>;
  /** Runs last, while the folders are still open. */
  tidy?(hasFailed: boolean): Promise<unknown>;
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
  let ordered = await sortedByPath(transitions);
  const modes = new Map<TreePath, number>();
  let hasFailed = true;
  try {
    // A folder without search permission hides the folders inside it, so repeat until no more are found.
    for (;;) {
      const locked = await lockedFolders(root, ordered, modes);
      if (locked.size === 0) break;
      await hooks.willOpen?.(new Map([...modes, ...locked]));
      for (const [folder, mode] of locked) {
        setPermissions(onDisk(root, folder), mode | OWNER_ALL);
        modes.set(folder, mode);
      }
    }
    if (hooks.choose) ordered = await sortedByPath(await hooks.choose(modes));
    const where = (test: (transition: Item) => unknown) => filteredPaced(ordered, (it) => Boolean(test(it)));

    await eachInBatches(
      await where(({ from, to }) => from && !isFolder(from) && (!to || isFolder(to))),
      (transition) => (hooks.remove ? hooks.remove(transition) : unlink(onDisk(root, transition.path))),
    );
    const removed = (await where(({ from, to }) => isFolder(from) && !isFolder(to))).reverse();
    for (const some of chunksOf(removed, FOLDERS_PER_TASK)) {
      await runTask(
        "removeFolders",
        some.map(({ path }) => diskPathOf(onDisk(root, path))),
      );
      for (const { path } of some) modes.delete(path);
    }
    const added = await where(({ from, to }) => isFolder(to) && !isFolder(from));
    if (hooks.makeFolder) for (const transition of added) await hooks.makeFolder(transition);
    else
      await makeFolders(
        root,
        added.map(({ path }) => path),
      );
    await eachPaced(ordered, ({ path, to }) => isFolder(to) && modes.set(path, to?.mode ?? OWNER_ALL));
    await eachInBatches(await where(({ to }) => to && !isFolder(to)), (transition) =>
      hooks.place(transition, onDisk(root, transition.path)),
    );
    hasFailed = false;
  } finally {
    await hooks.tidy?.(hasFailed);
    const innermostFirst = await sortedPaced([...modes], ([a], [b]) => (a < b ? 1 : -1));
    await eachPaced(innermostFirst, ([path, mode]) => setPermissions(onDisk(root, path), mode));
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
async function lockedFolders(
  root: string,
  transitions: PathTransition[],
  opened: FolderModes,
): Promise<FolderModes> {
  const searchable = new Map<TreePath, boolean>([["", true]]);
  const locked = new Map<TreePath, number>();
  const isSearchable = (folder: TreePath): boolean => {
    const known = searchable.get(folder);
    if (known !== undefined) return known;
    const stats = isSearchable(parentOf(folder))
      ? lstatSync(onDisk(root, folder), { throwIfNoEntry: false })
      : undefined;
    const mode = stats?.isDirectory() ? stats.mode : undefined;
    if (mode !== undefined && (mode & OWNER_ALL) !== OWNER_ALL && !opened.has(folder))
      locked.set(folder, mode & PERMISSIONS);
    const isOpen = ((mode ?? 0) & OWNER_SEARCH) !== 0;
    searchable.set(folder, isOpen);
    return isOpen;
  };
  await eachPaced(transitions, ({ path, from }) => isSearchable(isFolder(from) ? path : parentOf(path)));
  return locked;
}
