import { lstatSync, readdirSync, readlinkSync, type Stats } from "node:fs";
import { relative } from "node:path";
import { Spellings } from "./letter-case.ts";
import { childOf, foldersAbove, fromText, isWithin, onDisk, type TreePath } from "./paths.ts";

/** A file's bytes are at `source`, and its `stamp` changes whenever it does. */
export type TreeNode =
  | { type: "file"; mode: number; size: number; mtime_ms: number; source: Buffer; stamp: string }
  | { type: "directory"; mode: number }
  | { type: "symlink"; target: string }
  | { type: "other" };

export type FileNode = Extract<TreeNode, { type: "file" }>;

/** A view of a workspace. It follows no links: every folder above a path must be a real one. */
export interface Tree {
  /** The workspace's own absolute path. */
  readonly root: string;
  /** Where the Toolward home lies in the workspace, if it does. */
  readonly hidden: TreePath | undefined;
  /** Whether the workspace's file system treats names that differ only in case as the same. */
  readonly ignoresCase: boolean;
  /** What is at a path. The spelling must be exact, even where the file system ignores case. */
  node(path: TreePath): TreeNode | undefined;
  names(folder: TreePath): string[];
}

/** What `lstat` has found at `source`. A link is read by the name `link`. */
export function nodeOf(stats: Stats, source: Buffer, link = source): TreeNode {
  const mode = stats.mode & 0o777;
  if (stats.isFile()) {
    const { size, mtimeMs: mtime_ms, ino, ctimeMs } = stats;
    return { type: "file", mode, size, mtime_ms, source, stamp: `${ino} ${size} ${mtime_ms} ${ctimeMs}` };
  }
  if (stats.isDirectory()) return { type: "directory", mode };
  return stats.isSymbolicLink()
    ? { type: "symlink", target: readlinkSync(link, "latin1") }
    : { type: "other" };
}

/** A folder as it is on disk, without the Toolward home. */
export class DiskTree implements Tree {
  readonly root: string;
  readonly hidden: TreePath | undefined;
  readonly #spellings: Spellings;

  constructor(root: string, home?: string) {
    this.root = root;
    this.#spellings = new Spellings(root);
    this.hidden = home && isWithin(root, home) ? fromText(relative(root, home)) : undefined;
  }

  get ignoresCase(): boolean {
    return this.#spellings.ignoresCase;
  }

  node(path: TreePath): TreeNode | undefined {
    if (this.hidden !== undefined && isWithin(this.hidden, path)) return undefined;
    const source = onDisk(this.root, path);
    const stats = lstatSync(source, { throwIfNoEntry: false });
    return stats && this.#spellings.isExact(path) ? nodeOf(stats, source) : undefined;
  }

  names(folder: TreePath): string[] {
    const names = readdirSync(onDisk(this.root, folder), "latin1");
    return names.filter((name) => childOf(folder, name) !== this.hidden);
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
