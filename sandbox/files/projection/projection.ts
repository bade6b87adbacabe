import { chmodSync } from "node:fs";
import type { Mount } from "../../contract/mount.ts";
import type { DesiredEntry } from "../changes/draft.ts";
import type { StagedTree } from "../changes/staged-tree.ts";
import { isLocked } from "../disk/owner-access.ts";
import { pin } from "../disk/pinned.ts";
import { onDisk, type TreePath } from "../tree/paths.ts";
import { DiskTree, type TreeNode } from "../tree/tree.ts";

/** A staged tree, laid out on disk for one command at a time. It is a cache: the stage itself is data. */
export interface Projection {
  /** Lays out the tree as it is now. */
  mount(tree: StagedTree, writable: boolean): Promise<Mount>;
  /** What the program has changed since the mount, or since the last call. */
  collect(tree: StagedTree): Promise<DesiredEntry[]>;
  /** Whether the user has changed a file in a way that only this kind of projection would hide. */
  isBehind(tree: StagedTree): Promise<boolean>;
  /** The disk space that the program has taken since the mount. */
  writtenBytes(): Promise<number>;
  unmount(): Promise<void>;
}

export type TreeSnapshot = Map<TreePath, TreeNode>;

export const stampOf = (node: TreeNode | undefined): string =>
  node?.type === "file" ? node.stamp : (JSON.stringify(node) ?? "");

export const pathsOf = (a: TreeSnapshot, b: TreeSnapshot): TreePath[] => [
  ...new Set([...a.keys(), ...b.keys()]),
];

export function differences(before: TreeSnapshot, after: TreeSnapshot): DesiredEntry[] {
  const changed = pathsOf(before, after).filter(
    (path) => stampOf(before.get(path)) !== stampOf(after.get(path)),
  );
  return changed.map((path) => [path, after.get(path) ?? null]);
}

/** A folder that a command wrote in. It may have locked even its owner out, so each part is opened as it is met. */
export class ScratchTree extends DiskTree {
  override node(path: TreePath): TreeNode | undefined {
    const node = super.node(path);
    if (isLocked(node)) {
      using locked = pin(onDisk(this.root, path));
      chmodSync(locked.path, 0o700);
    }
    return node;
  }
}
