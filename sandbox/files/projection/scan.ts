// Looks at a folder in which programs write. They may still be running, and may swap any folder for a link, so
// each path is pinned before it is used.
import { chmodSync, constants, lstatSync } from "node:fs";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { pacer } from "../../base/pacer.ts";
import { eachInBatches } from "../disk/disk.ts";
import { isLocked } from "../disk/owner-access.ts";
import { isReplaced, pin } from "../disk/pinned.ts";
import { runTask } from "../disk/task-runner.ts";
import { type DiskPath, diskPathOf } from "../disk/tasks/effort.ts";
import { entriesOf, type PackedListing } from "../disk/tasks/list-folder.ts";
import { FileError, nameOf, onDisk, parentOf, type TreePath } from "../tree/paths.ts";
import { type SourcelessNode, sourcelessNodeOf } from "../tree/tree.ts";
import { type Found, FoundPaths, type Listing } from "./found-paths.ts";
import { type OpenTick, tickLeftMs } from "./open-tick.ts";
import { unchangedListings } from "./unchanged-listings.ts";

export interface ScanOptions {
  /** The last scan's result. */
  earlier: FoundPaths;
  /** It is told of the files that have only just changed. */
  tick: OpenTick;
  /** Whether programs are running. */
  isInUse: boolean;
  /** Whether the folder is an overlay's upper one. */
  findsOpaque: boolean;
  signal?: AbortSignal | undefined;
}

function stampOf(node: SourcelessNode, inode: number): string {
  if (node.type !== "file") return JSON.stringify(node);
  // Unlocking a file in order to copy it moves its change time.
  return isLocked(node) ? `${inode} ${node.size} ${node.mtime_ms} ${node.mode}` : node.stamp;
}

/** Does nothing if the path has gone. */
function setMode(path: Buffer, mode: number): void {
  try {
    using pinned = pin(path);
    chmodSync(pinned.path, mode);
  } catch (error) {
    if (!isReplaced(error)) throw error;
  }
}

/** One look at a folder. What programs have locked there is unlocked to be read, until this is disposed of. */
export class Scan implements Disposable {
  readonly #root: string;
  readonly #rootOnDisk: DiskPath;
  readonly #options: ScanOptions;
  readonly #unlocked: [path: TreePath, mode: number][] = [];
  readonly #pace = pacer();

  constructor(root: string, options: ScanOptions) {
    this.#root = root;
    this.#rootOnDisk = diskPathOf(root);
    this.#options = options;
    this.unlock("", { type: "directory", mode: lstatSync(root).mode & 0o777 });
  }

  /** All that the folder holds, each folder before its contents. */
  async all(): Promise<FoundPaths> {
    const { earlier, signal } = this.#options;
    const unchanged = await unchangedListings(this.#rootOnDisk, earlier, signal);
    const found = new FoundPaths();
    const next: TreePath[] = [""];
    let paths = 0;
    const add = (folder: TreePath, listing: Listing | undefined): void => {
      if (!listing) return;
      found.listings.set(folder, listing);
      paths += listing.paths.size;
      if (paths > SANDBOX_LIMITS.copy_paths)
        throw new FileError("EDQUOT", `a plan's programs may work with ${SANDBOX_LIMITS.copy_paths} paths`);
      for (const [path, { node }] of listing.paths) {
        // A path that is too long cannot be staged, so what lies below it does not matter.
        if (node.type !== "directory" || path.length > SANDBOX_LIMITS.path_bytes) continue;
        this.unlock(path, node);
        next.push(path);
      }
    };
    while (next.length > 0) {
      const changed: TreePath[] = [];
      for (const folder of next.splice(0)) {
        if (unchanged.has(folder)) add(folder, unchanged.get(folder));
        else changed.push(folder);
        await this.#pace();
      }
      await eachInBatches(changed, async (folder) => add(folder, await this.#listingOf(folder)));
    }
    return found;
  }

  /** What is at one path. The locked folders above it must have been looked at first. */
  async one(path: TreePath): Promise<{ found: Found | undefined; isOpaque: boolean }> {
    const found = (await this.#listingOf(parentOf(path), [nameOf(path)]))?.paths.get(path);
    if (found?.node.type !== "directory") return { found, isOpaque: false };
    this.unlock(path, found.node);
    return { found, isOpaque: (await this.#listingOf(path, []))?.isOpaque ?? false };
  }

  unlock(path: TreePath, node: SourcelessNode): void {
    if (!("mode" in node) || !isLocked(node)) return;
    setMode(onDisk(this.#root, path), 0o700);
    this.#unlocked.push([path, node.mode]);
  }

  [Symbol.dispose](): void {
    for (const [path, mode] of this.#unlocked.splice(0).reverse()) setMode(onDisk(this.#root, path), mode);
  }

  /** With `names`, it has only those. Undefined if the folder has gone. */
  async #listingOf(folder: TreePath, names?: string[]): Promise<Listing | undefined> {
    const { findsOpaque, signal } = this.#options;
    const request = { folder: `${this.#rootOnDisk}/${folder}`, names, findsOpaque };
    const packed = await runTask("listFolder", request, signal);
    return packed && this.#unpack(folder, packed);
  }

  async #unpack(folder: TreePath, packed: PackedListing): Promise<Listing> {
    const { tick, isInUse } = this.#options;
    const isRecent = (changed_ms: number): boolean => isInUse && tickLeftMs(changed_ms, packed.listed_ms) > 0;
    const paths = new Map<TreePath, Found>();
    let isSettled = !isRecent(packed.changed_ms);
    for (const [name, stats] of entriesOf(packed)) {
      await this.#pace();
      const target = packed.targets.get(name);
      if ((stats.mode & constants.S_IFMT) === constants.S_IFLNK && target === undefined) continue;
      // Joined, since a concatenation would keep its parts in memory.
      const path = folder === "" ? name : [folder, name].join("/");
      const node = sourcelessNodeOf(stats, () => target ?? "");
      paths.set(path, { node, stamp: stampOf(node, stats.ino), isRecent: isRecent(stats.ctimeMs) });
      isSettled &&= !isRecent(stats.ctimeMs);
      if (node.type === "file") tick.extendBy(tickLeftMs(stats.ctimeMs, Date.now()));
    }
    return { paths, fingerprint: isSettled ? packed.fingerprint : undefined, isOpaque: packed.isOpaque };
  }
}
