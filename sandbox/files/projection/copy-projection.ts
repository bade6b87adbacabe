import { accessSync, chmodSync, constants, mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { pacer } from "../../base/pacer.ts";
import type { Mount } from "../../contract/mount.ts";
import type { DesiredEntry } from "../changes/draft.ts";
import { create, rewrite } from "../changes/rewrite.ts";
import type { StagedTree } from "../changes/staged-tree.ts";
import { diskUsage } from "../disk/disk.ts";
import { isLocked, unlessDenied } from "../disk/owner-access.ts";
import { FileError, foldersAbove, type TreePath } from "../tree/paths.ts";
import { DiskTree, type Tree, type TreeNode, walkTree } from "../tree/tree.ts";
import {
  differences,
  type Projection,
  pathsOf,
  ScratchTree,
  stampOf,
  type TreeSnapshot,
} from "./projection.ts";

const BLOCK_BYTES = 4096;

async function snapshot(tree: Tree): Promise<TreeSnapshot> {
  const nodes: TreeSnapshot = new Map();
  const pace = pacer();
  for (const [path, node] of walkTree(tree)) {
    if (nodes.set(path, node).size > SANDBOX_LIMITS.copy_paths) {
      throw new FileError("EDQUOT", `a workspace that is copied may have ${SANDBOX_LIMITS.copy_paths} paths`);
    }
    await pace();
  }
  return nodes;
}

/** Wraps a tree to leave out what the user may not read, such as a container's data. */
function readable(tree: Tree): Tree {
  return {
    root: tree.root,
    hidden: tree.hidden,
    ignoresCase: tree.ignoresCase,
    node: (path) =>
      unlessDenied(() => {
        const node = tree.node(path);
        if (node?.type === "file") accessSync(node.source, constants.R_OK);
        return node;
      }),
    names: (folder) => unlessDenied(() => tree.names(folder)) ?? [],
  };
}

/**
 * Shows a stage as a full copy, cloned where the file system can. It needs no overlay, but its cost grows
 * with the workspace.
 */
export class CopyProjection implements Projection {
  readonly keepsWrites = true;
  readonly #copy: ScratchTree;
  /** The staged tree and its copy, as they were at the last mount. */
  #source: TreeSnapshot = new Map();
  #copied: TreeSnapshot = new Map();
  #collected: TreeSnapshot = new Map();

  constructor(folder: string) {
    mkdirSync(folder, { recursive: true });
    this.#copy = new ScratchTree(folder);
  }

  async mount(tree: StagedTree, writable: boolean): Promise<Mount> {
    const { root } = this.#copy;
    const source = await snapshot(readable(tree));
    for (const [path, node] of source) if (node.type === "other") source.delete(path);
    const found = await this.#look();
    const isCurrent = (path: TreePath): boolean => {
      const [wanted, there] = [source.get(path), found.get(path)];
      const isAsLeft =
        stampOf(wanted) === stampOf(this.#source.get(path)) &&
        stampOf(there) === stampOf(this.#copied.get(path));
      // Scanning the copy unlocks its locked paths, so those must be written again.
      return isAsLeft && !isLocked(wanted);
    };
    const transitions = pathsOf(source, found)
      .filter((path) => !isCurrent(path))
      .map((path) => ({ path, from: found.get(path), to: source.get(path) }));
    await rewrite(root, transitions, {
      place: async ({ from, to }, target) => {
        if (from) await rm(target, { force: true });
        if (to) await create(target, to);
      },
    });
    const copy = new DiskTree(root);
    for (const { path, to } of transitions) {
      // A path in a locked folder cannot be examined, so it will count as changed.
      const node = to && !foldersAbove(path).some((above) => isLocked(source.get(above))) && copy.node(path);
      if (node) found.set(path, node);
      else found.delete(path);
    }
    [this.#source, this.#copied, this.#collected] = [source, found, found];
    return { at: tree.root, folder: root, writable };
  }

  async collect(): Promise<DesiredEntry[]> {
    const before = this.#collected;
    this.#collected = await this.#look();
    return differences(before, this.#collected);
  }

  async isBehind(tree: StagedTree): Promise<boolean> {
    const changed = differences(this.#source, await snapshot(readable(tree)));
    const isOwn = (path: TreePath): boolean => tree.changes.get(path) !== undefined;
    return changed.some(([path, node]) => node?.type !== "other" && !isOwn(path));
  }

  async writtenBytes(): Promise<number> {
    const blocksOf = (node: TreeNode): number =>
      node.type === "file" ? Math.ceil(node.size / BLOCK_BYTES) : 1;
    const copiedBlocks = this.#copied.values().reduce((sum, node) => sum + blocksOf(node), 0);
    return Math.max(0, (await diskUsage(this.#copy.root)) - copiedBlocks * BLOCK_BYTES);
  }

  async unmount(): Promise<void> {}

  #look(): Promise<TreeSnapshot> {
    chmodSync(this.#copy.root, 0o755);
    return snapshot(this.#copy);
  }
}
