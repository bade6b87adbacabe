import { closeSync, constants, openSync } from "node:fs";
import { LRUCache } from "lru-cache";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { O_PATH } from "../disk/pinned.ts";
import { onDisk, type TreePath } from "../tree/paths.ts";

/**
 * Keeps alive the watches on files that an overlay has copied up. Once the kernel forgets such a file's name, the
 * next lookup gives it a new inode, and a watch on the old one hears nothing more. An open handle keeps the name.
 */
export class WatchedFiles {
  readonly #handles = new LRUCache<TreePath, number>({
    max: SANDBOX_LIMITS.watched_files,
    dispose: (descriptor) => closeSync(descriptor),
  });

  /** Such a handle can neither read nor write, so it does no harm if a program's link leads it elsewhere. */
  keep(overlay: string, path: TreePath): void {
    try {
      this.#handles.set(path, openSync(onDisk(overlay, path), O_PATH | constants.O_NOFOLLOW));
    } catch {
      // The file has gone, and its watch with it.
    }
  }

  release(): void {
    this.#handles.clear();
  }
}
