import { chmodSync } from "node:fs";
import type { Mount } from "../../contract/mount.ts";
import type { DesiredEntry } from "../changes/draft.ts";
import type { StagedTree } from "../changes/staged-tree.ts";
import { isLocked } from "../disk/owner-access.ts";
import { pin } from "../disk/pinned.ts";
import { onDisk, type TreePath } from "../tree/paths.ts";
import { DiskTree, type TreeNode } from "../tree/tree.ts";

/**
 * A staged tree as real files, for one program at a time.
 * It is only a cache, and can be rebuilt from the stage.
 */
export interface Projection {
  /** Whether what a program wrote stays on the disk after `unmount`. */
  readonly keepsWrites: boolean;
  /** Brings the files up to date with `tree`, and says how to show them to a program. */
  mount(tree: StagedTree, writable: boolean): Promise<Mount>;
  /** What the program has changed since the mount, or since the last call. */
  collect(tree: StagedTree): Promise<DesiredEntry[]>;
  /** Whether the user has changed a file since the mount, and the program would still see the old content. */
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

/**
 * A folder that a command wrote in.
 * The command may have locked paths in it, so each is unlocked as it is read.
 */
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
