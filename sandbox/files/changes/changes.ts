// The data of a stage: for each path that a plan has touched, what was there and what is there now.
import { nameOf, parentOf, type TreePath } from "../tree/paths.ts";

/** What is at a path; null for nothing. A file's bytes are in the stage's blobs, under their hash. */
export type Entry =
  | {
      type: "file";
      mode: number;
      size: number;
      mtime_ms: number;
      hash: string;
      /** Only for a file with holes: the space that it takes. */
      disk_bytes?: number;
      /**
       * Only in the base of a file that the plan has deleted: its bytes are still in the workspace, and in no blob.
       * With "by stamp" they were not even read, and `hash` is made of the file's inode, size and times.
       */
      uncopied?: "by hash" | "by stamp";
    }
  | { type: "directory"; mode: number }
  | { type: "symlink"; target: string }
  | null;

export type StoredFile = Extract<Entry, { type: "file" }>;

export interface StagedChange {
  /** The user's version that the plan started from. An apply requires that the workspace still holds it. */
  base: Entry;
  entry: Entry;
  /**
   * The user changed the file while the plan used it, so the true base is lost. An apply reports a conflict.
   */
  raced?: true;
  /**
   * `base` holds an edit of the user's that the agent has not read.
   * `entry` has kept that edit, or may have dropped it.
   */
  unread?: "kept" | "at risk";
  /** A merge has put conflict markers in the file. A later write may have taken them out. */
  got_markers?: true;
}

/** An update to a stage. With an undefined change, the path shows the user's file again. */
export type Edit = [path: TreePath, change: StagedChange | undefined];

/** What an apply or an undo does to one path. */
export interface FileChange {
  path: TreePath;
  from: Entry;
  to: Entry;
  raced?: true;
  /** It may overwrite an edit of the user's that the agent has not read. */
  changed_by_user?: true;
  /** It keeps an edit of the user's that the agent has not read. */
  keeps_unread?: true;
  got_markers?: true;
}

/** Whether two entries are equal. Times do not count, so a file that was only touched is the same. */
export function isSame(a: Entry, b: Entry): boolean {
  if (a?.type === "file" && b?.type === "file") return a.hash === b.hash && a.mode === b.mode;
  if (a?.type === "directory" && b?.type === "directory") return a.mode === b.mode;
  if (a?.type === "symlink" && b?.type === "symlink") return a.target === b.target;
  return a === b;
}

/** Whether `file` may be the deleted file of `base`, which was never read. Only a changed stamp then speaks against it. */
export function resembles(base: Entry, file: Entry): boolean {
  if (base?.type !== "file" || base.uncopied !== "by stamp" || file?.type !== "file") return false;
  return base.size === file.size && base.mode === file.mode && isSameTime(base.mtime_ms, file.mtime_ms);
}

/** Node sets times to the microsecond, so a file that it has copied can differ by a little. */
export const isSameTime = (a_ms: number, b_ms: number): boolean => Math.abs(a_ms - b_ms) < 0.003;

export const isFolder = (entry: { type: string } | null | undefined): boolean => entry?.type === "directory";
export const isLeaf = (entry: Entry): boolean => entry !== null && !isFolder(entry);

/** The old and new file versions whose bytes a change needs in the stage's blobs. */
export const blobsOf = (change: StagedChange | undefined): StoredFile[] =>
  [change?.base, change?.entry].filter(
    (entry): entry is StoredFile => entry?.type === "file" && !entry.uncopied,
  );

export const diskBytesOf = (file: { size: number; disk_bytes?: number | undefined }): number =>
  file.disk_bytes ?? file.size;

/** Whether a path is or lies in a `.git` folder, in any letter case, since some file systems ignore case. */
export const isUnderGit = (path: TreePath): boolean => /(^|\/)\.git(\/|$)/i.test(path);

/** Orders by path, which puts a folder before what it holds. */
export const byPath = (a: { path: TreePath }, b: { path: TreePath }): number => (a.path < b.path ? -1 : 1);

function isChangedFile(path: TreePath, change: StagedChange | undefined): boolean {
  if (!change || isUnderGit(path) || isSame(change.base, change.entry)) return false;
  return isLeaf(change.base) || isLeaf(change.entry);
}

let lastVersion = 0;

/**
 * The changes of a stage, or one job's changes on top of them.
 * The folders above a changed path are entries too.
 */
export class ChangeSet {
  readonly #below: ChangeSet | undefined;
  #own = new Map<TreePath, StagedChange | undefined>();
  #names = new Map<TreePath, Set<string>>();
  #changedFiles = 0;
  #version = 0;

  constructor(below?: ChangeSet) {
    this.#below = below;
  }

  /** This set's own changes, without those of the set below it. */
  get edits(): Edit[] {
    return [...this.#own];
  }

  get size(): number {
    return this.#own.size;
  }

  get isEmpty(): boolean {
    return this.#own.size === 0 && (this.#below?.isEmpty ?? true);
  }

  /** Sets with the same version hold the same changes. */
  get version(): string {
    return `${this.#below?.version ?? ""}${this.#own.size > 0 ? ` ${this.#version}` : ""}`;
  }

  get changedFiles(): number {
    return this.#changedFiles + (this.#below?.changedFiles ?? 0);
  }

  get(path: TreePath): StagedChange | undefined {
    return this.#own.has(path) ? this.#own.get(path) : this.#below?.get(path);
  }

  set(path: TreePath, change: StagedChange | undefined): void {
    this.#version = ++lastVersion;
    this.#changedFiles += +isChangedFile(path, change) - +isChangedFile(path, this.get(path));
    if (change || this.#below?.get(path)) this.#own.set(path, change);
    else this.#own.delete(path);
    const folder = parentOf(path);
    this.#names.set(folder, (this.#names.get(folder) ?? new Set()).add(nameOf(path)));
  }

  /** Every name in a folder that may have a change. */
  namesIn(folder: TreePath): string[] {
    return [...(this.#names.get(folder) ?? []), ...(this.#below?.namesIn(folder) ?? [])];
  }

  /** Every change as it is now. Later edits do not show in it, so the caller may pause as it reads. */
  snapshot(): Iterable<[TreePath, StagedChange]> {
    const own = this.#own;
    const [below, paths, changes] = [this.#below?.snapshot() ?? [], [...own.keys()], [...own.values()]];
    return (function* () {
      for (const pair of below) if (!own.has(pair[0])) yield pair;
      for (const [index, change] of changes.entries()) if (change) yield [paths[index] as TreePath, change];
    })();
  }

  /** Swaps the contents of two sets that have none below them. */
  exchangeWith(other: ChangeSet): void {
    [this.#own, other.#own] = [other.#own, this.#own];
    [this.#version, other.#version] = [other.#version, this.#version];
    [this.#names, other.#names] = [other.#names, this.#names];
    [this.#changedFiles, other.#changedFiles] = [other.#changedFiles, this.#changedFiles];
  }
}
