// Tells what the user has changed in the workspace since a given moment. A file's
// change time shows an edit, but not that the file was deleted or its folder
// moved. For those, a survey lists the folders at that moment.
import { lstatSync, readdirSync, type Stats } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { pacer } from "../../base/pacer.ts";
import { isLocked } from "../disk/owner-access.ts";
import { childOf, foldersAbove, nameOf, onDisk, parentOf, type TreePath } from "../tree/paths.ts";
import type { Tree } from "../tree/tree.ts";
import { type ChangeStatus, FILE_CLOCK_TICK_MS, Moment } from "./moment.ts";

/** Folders that the survey skips, because they are large and people do not edit them by hand. */
const UNSURVEYED = new Set([".git", "node_modules"]);
/** The survey skips a folder whose own size is larger, since listing it would block the daemon. */
const LARGEST_FOLDER_BYTES = 2 ** 19;

interface FolderListing {
  device: number;
  inode: number;
  mode: number;
  changed_ms: number;
  names: Set<string>;
  folders: string[];
}

/**
 * Listings by the folder's path on disk. They are cached because most folders do not change between surveys.
 */
const LISTINGS = new LRUCache<string, FolderListing>({
  maxSize: 2 * SANDBOX_LIMITS.surveyed_names,
  sizeCalculation: ({ names }) => names.size + 1,
});

/** Whether a path lies outside the folders that the survey skips. */
export const isSurveyed = (path: TreePath): boolean => !path.split("/").some((name) => UNSURVEYED.has(name));

export class Baseline implements Disposable {
  readonly taken_ms: number;
  readonly #workspace: Tree;
  readonly #moment: Moment;
  /** The folders that the survey listed before anything changed them. */
  readonly #listings = new Map<TreePath, FolderListing>();
  #isSurveying = false;

  constructor(workspace: Tree, since_ms = Date.now()) {
    this.taken_ms = since_ms;
    this.#workspace = workspace;
    this.#moment = new Moment(workspace.root, since_ms);
  }

  /** Of two baselines, the earlier has the greater age, even if the clock was set back between them. */
  get age_ms(): number {
    return this.#moment.age_ms;
  }

  /**
   * Lists the folders in the background, outermost first. Paths in unlisted folders are more often `unsure`.
   */
  survey(): this {
    this.#isSurveying = true;
    void this.#survey();
    return this;
  }

  [Symbol.dispose](): void {
    this.#isSurveying = false;
  }

  /**
   * Whether the user has changed a path that exists now. For a folder, only its mode and its identity count.
   */
  ofPresent(path: TreePath): ChangeStatus {
    let status: ChangeStatus = "same";
    let hasParentChanged = this.#statusOf(this.#stat("")) !== "same";
    for (const part of [...foldersAbove(path), path]) {
      const stats = this.#stat(part);
      const own = this.#statusOf(stats);
      const hasChanged = own !== "same";
      // Toolward unlocks a locked file to copy it, which moves its change time. An edit or a move shows elsewhere.
      if (hasChanged && stats?.isFile() && isLocked({ type: "file", mode: stats.mode }))
        return hasParentChanged || this.#moment.mayPrecede(stats.mtimeMs) ? own : status;
      if (!stats?.isDirectory()) return hasChanged ? own : status;
      const listing = this.#listings.get(part);
      if (part === path && listing && listing.mode !== stats.mode) return "changed";
      // Moving a folder changes its own time and its new parent's.
      // So does editing in both, so the inode decides.
      if (hasChanged && hasParentChanged) {
        if (listing ? listing.inode !== stats.ino : this.#wasNoFolder(part)) return "changed";
        if (!listing) status = "unsure";
      }
      hasParentChanged = hasChanged;
    }
    return status;
  }

  /** Whether the path's own change time may be later than the baseline's moment. */
  isNewer(path: TreePath): boolean {
    const stats = this.#stat(path);
    return stats !== undefined && this.#moment.mayPrecede(stats.ctimeMs);
  }

  /** Whether the user has removed a path that does not exist now. */
  ofAbsent(path: TreePath): ChangeStatus {
    const existed = this.#existed(path);
    if (existed !== undefined) return existed ? "changed" : "same";
    const nearest = foldersAbove(path).findLast((above) => this.#stat(above)) ?? "";
    const stats = this.#stat(nearest);
    const status = stats?.isFile() ? this.ofPresent(nearest) : this.#statusOf(stats);
    return status === "same" ? "same" : "unsure";
  }

  /** Whether the path existed at the baseline's moment. Undefined if the survey cannot say. */
  #existed(path: TreePath): boolean | undefined {
    if (path === "") return true;
    const listing = this.#listings.get(parentOf(path));
    if (listing) return listing.names.has(nameOf(path));
    return this.#existed(parentOf(path)) === false ? false : undefined;
  }

  /** Whether the survey shows that no folder was at the path: nothing was, or a file. */
  #wasNoFolder(path: TreePath): boolean {
    const folders = this.#listings.get(parentOf(path))?.folders;
    const name = nameOf(path);
    return this.#existed(path) === false || (!!folders && !folders.includes(name) && !UNSURVEYED.has(name));
  }

  #statusOf(stats: Stats | undefined): ChangeStatus {
    return stats ? this.#moment.statusOf(stats.ctimeMs, stats.dev) : "same";
  }

  #stat(path: TreePath): Stats | undefined {
    try {
      return lstatSync(onDisk(this.#workspace.root, path), { throwIfNoEntry: false });
    } catch {
      // The path is in a locked folder, where the user cannot have changed anything either.
      return undefined;
    }
  }

  async #survey(): Promise<void> {
    await nextTurn();
    const { surveyed_folders, surveyed_names } = SANDBOX_LIMITS;
    const pace = pacer();
    const folders: TreePath[] = [""];
    let names = 0;
    for (const folder of folders) {
      if (!this.#isSurveying || names > surveyed_names) return;
      const listing = this.#list(folder);
      if (!listing) continue;
      if (this.#moment.statusOf(listing.changed_ms, listing.device) === "same")
        this.#listings.set(folder, listing);
      names += listing.names.size;
      const inner = listing.folders
        .slice(0, surveyed_folders - folders.length)
        .map((it) => childOf(folder, it));
      folders.push(...inner.filter((path) => !this.#workspace.hidden.has(path, true)));
      await pace();
    }
  }

  #list(folder: TreePath): FolderListing | undefined {
    const before = this.#stat(folder);
    if (!before?.isDirectory() || before.size > LARGEST_FOLDER_BYTES) return undefined;
    const path = onDisk(this.#workspace.root, folder);
    const key = path.toString("latin1");
    const cached = LISTINGS.get(key);
    if (cached?.inode === before.ino && cached.changed_ms === before.ctimeMs) return cached;
    try {
      const read_ms = Date.now();
      const entries = readdirSync(path, { encoding: "buffer", withFileTypes: true });
      const textOf = ({ name }: { name: Buffer }): string => name.toString("latin1");
      const folders = entries.filter((entry) => entry.isDirectory()).map(textOf);
      const listing = {
        device: before.dev,
        inode: before.ino,
        mode: before.mode,
        changed_ms: lstatSync(path).ctimeMs,
        names: new Set(entries.map(textOf)),
        folders: folders.filter((name) => !UNSURVEYED.has(name)),
      };
      // A folder that has just changed is not cached: a second change in the same clock tick would not show.
      if (read_ms - listing.changed_ms > FILE_CLOCK_TICK_MS) LISTINGS.set(key, listing);
      return listing;
    } catch {
      return undefined;
    }
  }
}
