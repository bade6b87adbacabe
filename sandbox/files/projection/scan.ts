// Looks at a folder in which programs write. They may still be running, and may swap any folder for a link, so
// each folder is pinned before it is read.
import { chmodSync, closeSync, constants, lstatSync, openSync, readdirSync, type Stats } from "node:fs";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { pacer } from "../../base/pacer.ts";
import { FILE_CLOCK_TICK_MS } from "../changes/baseline.ts";
import { isLocked } from "../disk/owner-access.ts";
import { inFolder, isReplaced, pin } from "../disk/pinned.ts";
import { childOf, FileError, nameOf, onDisk, parentOf, type TreePath } from "../tree/paths.ts";
import { nodeOf, type TreeNode } from "../tree/tree.ts";

export interface Found {
  node: TreeNode;
  /** Differs from an earlier one if the path has changed. Undefined if that cannot be relied on. */
  stamp: string | undefined;
  /** NaN if it is so recent that a running program could change the path again within the clock's tick. */
  changed_ms: number;
  /** In an overlay's upper folder: whether this folder hides the user's folder of the same name. */
  isOpaque?: boolean;
}

export type FoundPaths = Map<TreePath, Found>;

export interface ScanOptions {
  /** The last scan's result. */
  earlier: FoundPaths;
  /** Whether programs are running. */
  isInUse: boolean;
  /** Given only for an overlay's upper folder. */
  isOpaque?: ((folder: string) => boolean) | undefined;
}

function stampOf(node: TreeNode, stats: Stats): string {
  if (node.type !== "file") return JSON.stringify(node);
  // Unlocking a file in order to copy it moves its change time.
  return isLocked(node) ? `${stats.ino} ${node.size} ${node.mtime_ms} ${node.mode}` : node.stamp;
}

/** Calls `use` with a name of the folder that no program can redirect. Gives undefined if the folder has gone. */
function withPinned<Result>(path: Buffer, use: (pinned: Buffer | string) => Result): Result | undefined {
  try {
    using pinned = pin(path);
    return use(pinned.path);
  } catch (error) {
    if (!isReplaced(error)) throw error;
    return undefined;
  }
}

/** One look at a folder. What programs have locked there is unlocked to be read, until this is disposed of. */
export class Scan implements Disposable {
  readonly found: FoundPaths = new Map();
  readonly #root: string;
  readonly #options: ScanOptions;
  readonly #unlocked: [path: TreePath, mode: number][] = [];

  constructor(root: string, options: ScanOptions) {
    this.#root = root;
    this.#options = options;
    this.unlock("", { type: "directory", mode: lstatSync(root).mode & 0o777 });
  }

  /** Fills `found` with all that the folder holds, each folder before its contents. */
  async all(): Promise<FoundPaths> {
    const pace = pacer();
    const folders: TreePath[] = [""];
    for (const folder of folders) {
      try {
        using pinned = pin(onDisk(this.#root, folder));
        for (const name of readdirSync(pinned.path, "latin1")) {
          const path = childOf(folder, name);
          const found = this.#look(pinned.path, path);
          if (!found) continue;
          if (this.found.set(path, found).size > SANDBOX_LIMITS.copy_paths)
            throw new FileError(
              "EDQUOT",
              `a plan's programs may work with ${SANDBOX_LIMITS.copy_paths} paths`,
            );
          // A path that is too long cannot be staged, so what lies below it does not matter.
          if (found.node.type === "directory" && path.length <= SANDBOX_LIMITS.path_bytes) folders.push(path);
          await pace();
        }
      } catch (error) {
        if (!isReplaced(error)) throw error;
      }
    }
    return this.found;
  }

  one(path: TreePath): Found | undefined {
    return withPinned(onDisk(this.#root, parentOf(path)), (folder) => this.#look(folder, path));
  }

  unlock(path: TreePath, node: TreeNode): void {
    if (!("mode" in node) || !isLocked(node)) return;
    withPinned(onDisk(this.#root, path), (pinned) => chmodSync(pinned, 0o700));
    this.#unlocked.push([path, node.mode]);
  }

  [Symbol.dispose](): void {
    for (const [path, mode] of this.#unlocked.splice(0).reverse())
      withPinned(onDisk(this.#root, path), (pinned) => chmodSync(pinned, mode));
  }

  #look(folder: Buffer | string, path: TreePath): Found | undefined {
    const { earlier, isInUse } = this.#options;
    const entry = inFolder(folder, nameOf(path));
    try {
      const stats = lstatSync(entry);
      const node = nodeOf(stats, onDisk(this.#root, path), entry);
      const isRecent = isInUse && Date.now() - stats.ctimeMs <= FILE_CLOCK_TICK_MS;
      const found = { node, stamp: stampOf(node, stats), changed_ms: isRecent ? Number.NaN : stats.ctimeMs };
      if (node.type !== "directory") return found;
      this.unlock(path, node);
      const before = earlier.get(path);
      const isOpaque = before?.changed_ms === stats.ctimeMs ? before.isOpaque : this.#isOpaque(entry);
      return { ...found, isOpaque };
    } catch (error) {
      // A link that has just become a file cannot be read as one.
      if (!isReplaced(error) && (error as NodeJS.ErrnoException).code !== "EINVAL") throw error;
      return undefined;
    }
  }

  #isOpaque(folder: Buffer): boolean {
    const { isOpaque } = this.#options;
    return isOpaque !== undefined && byDescriptor(folder, isOpaque);
  }
}

/** Names a folder by a descriptor, since the library for extended attributes takes only names that are UTF-8. */
export function byDescriptor<Result>(folder: Buffer, use: (name: string) => Result): Result {
  const descriptor = openSync(folder, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
  try {
    return use(`/proc/self/fd/${descriptor}/.`);
  } finally {
    closeSync(descriptor);
  }
}
