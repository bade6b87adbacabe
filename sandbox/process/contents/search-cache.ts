// A search of the machine's files takes tens of milliseconds, which is longer than a jail takes to start.
import { AsyncLocalStorage } from "node:async_hooks";
import { lstatSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { LRUCache } from "lru-cache";

const MAX_SEARCHES = 32;
/** Some changes leave no mark on what is compared, such as a chmod of a file that was not read. */
const MAX_AGE_MS = 600_000;

interface Dependencies {
  /** The stamp of each file that was read, and of each folder that was listed. */
  read: Map<string, string>;
  /** The single entries that were looked at, by their folder. They are compared only if the folder has changed. */
  folders: Map<string, { stamp: string; entries: Map<string, string> }>;
}

const runningSearch = new AsyncLocalStorage<Dependencies>();

function tryLstat(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

const stampOf = (stat: Stats | undefined): string => (stat ? `${stat.ino} ${stat.ctimeMs}` : "");

/** As an entry, a folder stays the same when something in it changes. */
const entryStampOf = (stat: Stats | undefined): string =>
  stat?.isDirectory() ? `folder ${stat.ino} ${stat.mode}` : stampOf(stat);

/** Call this before reading a file, or listing a folder. */
export function dependOn(path: string): void {
  const read = runningSearch.getStore()?.read;
  if (read && !read.has(path)) read.set(path, stampOf(tryLstat(path)));
}

/** An `lstat` on whose answer the running search depends. */
export function lookAtEntry(path: string): Stats | undefined {
  const folders = runningSearch.getStore()?.folders;
  if (!folders) return tryLstat(path);
  // With the slash, a link to a folder is followed.
  const parent = `${dirname(path)}/`;
  const folder = folders.get(parent) ?? { stamp: stampOf(tryLstat(parent)), entries: new Map() };
  folders.set(parent, folder);
  const stat = tryLstat(path);
  if (!folder.entries.has(path)) folder.entries.set(path, entryStampOf(stat));
  return stat;
}

const isUnchanged = ({ read, folders }: Dependencies): boolean =>
  read.entries().every(([path, stamp]) => stampOf(tryLstat(path)) === stamp) &&
  folders
    .entries()
    .every(
      ([folder, { stamp, entries }]) =>
        stampOf(tryLstat(folder)) === stamp ||
        entries.entries().every(([path, known]) => entryStampOf(tryLstat(path)) === known),
    );

/** Keeps the result of a search until a file or folder that it looked at changes. */
export class SearchCache<Result> {
  readonly #searches = new LRUCache<string, { result: Promise<Result>; dependencies: Dependencies }>({
    max: MAX_SEARCHES,
    ttl: MAX_AGE_MS,
  });

  /** Those who ask while a search runs wait for it. `search` must use no other cache. */
  async get(key: string, search: () => Promise<Result>): Promise<Result> {
    const known = this.#searches.get(key);
    if (known) {
      const result = await known.result.catch(() => undefined);
      if (result !== undefined && isUnchanged(known.dependencies)) return result;
      // Another who waited has started the next search.
      if (this.#searches.get(key) !== known) return this.get(key, search);
    }
    const dependencies: Dependencies = { read: new Map(), folders: new Map() };
    const result = runningSearch.run(dependencies, search);
    this.#searches.set(key, { result, dependencies });
    return result;
  }
}
