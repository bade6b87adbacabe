import { constants, lstatSync, readdirSync, readlinkSync, type Stats } from "node:fs";
import { relative } from "node:path";
import { HiddenPaths } from "./hidden.ts";
import { Spellings } from "./letter-case.ts";
import { childOf, foldersAbove, fromText, isWithin, onDisk, parentOf, type TreePath } from "./paths.ts";

/** A file's bytes are at `source`, and its `stamp` changes whenever it does. */
export type TreeNode =
  | {
      type: "file";
      mode: number;
      size: number;
      /** Only for a file with holes: the space that it takes. */
      disk_bytes?: number | undefined;
      mtime_ms: number;
      source: Buffer;
      stamp: string;
    }
  | { type: "directory"; mode: number }
  | { type: "symlink"; target: string }
  | { type: "other" };

export type FileNode = Extract<TreeNode, { type: "file" }>;

/** For keeping many nodes: a file's source takes more memory than all the rest of it. */
export type SourcelessNode = Exclude<TreeNode, FileNode> | Omit<FileNode, "source">;

/** A view of a workspace. It follows no links: every folder above a path must be a real one. */
export interface Tree {
  /** The workspace's own absolute path. */
  readonly root: string;
  /** The path by which the user named it, if that leads through a link. */
  readonly rootAsNamed?: string | undefined;
  /** What the view leaves out: neither `node` nor `names` gives it. */
  readonly hidden: HiddenPaths;
  /** Whether the workspace's file system treats names that differ only in case as the same. */
  readonly ignoresCase: boolean;
  /** What is at a path. The spelling must be exact, even where the file system ignores case. */
  node(path: TreePath): TreeNode | undefined;
  names(folder: TreePath): string[];
}

export type FileStats = Pick<Stats, "mode" | "ino" | "size" | "blocks" | "mtimeMs" | "ctimeMs">;

/** Smaller gaps are not worth keeping, and some file systems count no blocks for a small file. */
const LEAST_HOLE_BYTES = 2 ** 16;
const STAT_BLOCK_BYTES = 512;

export function diskBytesIfSparse({ size, blocks }: FileStats): number | undefined {
  return size - blocks * STAT_BLOCK_BYTES >= LEAST_HOLE_BYTES ? blocks * STAT_BLOCK_BYTES : undefined;
}

/** What `lstat` has found, without where it is. `targetOf` is called for a link. */
export function sourcelessNodeOf(stats: FileStats, targetOf: () => string): SourcelessNode {
  const [kind, mode] = [stats.mode & constants.S_IFMT, stats.mode & 0o777];
  if (kind === constants.S_IFREG) {
    const { size, mtimeMs: mtime_ms, ino, ctimeMs } = stats;
    // Joined, since a template would keep each of its parts in memory.
    const stamp = [ino, size, mtime_ms, ctimeMs].join(" ");
    return { type: "file", mode, size, disk_bytes: diskBytesIfSparse(stats), mtime_ms, stamp };
  }
  if (kind === constants.S_IFDIR) return { type: "directory", mode };
  return kind === constants.S_IFLNK ? { type: "symlink", target: targetOf() } : { type: "other" };
}

/** What `lstat` has found at `source`. */
export function nodeOf(stats: FileStats, source: Buffer): TreeNode {
  const node = sourcelessNodeOf(stats, () => readlinkSync(source, "latin1"));
  return node.type === "file" ? Object.assign(node, { source }) : node;
}

/** A folder as it is on disk, without the Toolward home and what `hiddenLines` match. */
export class DiskTree implements Tree {
  readonly root: string;
  readonly rootAsNamed: string | undefined;
  readonly hidden: HiddenPaths;
  readonly #spellings: Spellings;

  constructor(root: string, home?: string, hiddenLines: readonly string[] = [], rootAsNamed?: string) {
    this.root = root;
    this.rootAsNamed = rootAsNamed;
    this.#spellings = new Spellings(root);
    const homeInside = home && isWithin(root, home) ? fromText(relative(root, home)) : undefined;
    this.hidden = new HiddenPaths(homeInside, hiddenLines, this.#spellings);
  }

  get ignoresCase(): boolean {
    return this.#spellings.ignoresCase;
  }

  node(path: TreePath): TreeNode | undefined {
    if (this.hidden.has(parentOf(path), true)) return undefined;
    const source = onDisk(this.root, path);
    const stats = lstatSync(source, { throwIfNoEntry: false });
    if (!stats || this.hidden.has(path, stats.isDirectory())) return undefined;
    return this.#spellings.isExact(path) ? nodeOf(stats, source) : undefined;
  }

  names(folder: TreePath): string[] {
    const names = readdirSync(onDisk(this.root, folder), "latin1");
    return names.filter((name) => {
      const path = childOf(folder, name);
      const isShown = !this.hidden.has(path, false);
      // The disk is asked only where it matters whether the path is a folder.
      const isKindAtStake = this.hidden.hasFolderRules && isShown === this.hidden.has(path, true);
      return isKindAtStake ? this.node(path) !== undefined : isShown;
    });
  }
}

/** Everything below a folder, each folder before what it holds. */
export function* walkTree(tree: Tree, folder: TreePath = ""): Generator<[TreePath, TreeNode]> {
  for (const name of tree.names(folder)) {
    const path = childOf(folder, name);
    const node = tree.node(path);
    if (node) yield [path, node];
    if (node?.type === "directory") yield* walkTree(tree, path);
  }
}

/**
 * Like `tree.node`, but follows no link on the way:
 * gives undefined unless every folder above `path` is a real one.
 */
export function nodeAt(tree: Tree, path: TreePath): TreeNode | undefined {
  return foldersAbove(path).every((folder) => tree.node(folder)?.type === "directory")
    ? tree.node(path)
    : undefined;
}
