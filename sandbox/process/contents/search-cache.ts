// A search of the machine's files takes tens of milliseconds, which is longer than a jail takes to start.
import { lstatSync } from "node:fs";
import { LRUCache } from "lru-cache";

const MAX_SEARCHES = 32;
/** Some changes leave no mark on what is compared, such as a chmod of a file that was not read. */
const MAX_AGE_MS = 600_000;

/** The stamp of each path that the running search depends on. */
let dependencies: Map<string, string> | undefined;

function stampOf(path: string): string {
  try {
    const stat = lstatSync(path, { throwIfNoEntry: false });
    return stat ? `${stat.ino} ${stat.ctimeMs}` : "";
  } catch {
    return "";
  }
}

/** Call this before reading a file, or looking at any of a folder's entries. */
export function dependOn(path: string): void {
  if (dependencies && !dependencies.has(path)) dependencies.set(path, stampOf(path));
}

/** Keeps the result of a search until a file or folder that it looked at changes. */
export class SearchCache<Result> {
  readonly #searches = new LRUCache<string, { result: Result; stamps: Map<string, string> }>({
    max: MAX_SEARCHES,
    ttl: MAX_AGE_MS,
  });

  /** `search` must be synchronous, and use no other cache. */
  get(key: string, search: () => Result): Result {
    const known = this.#searches.get(key);
    if (known?.stamps.entries().every(([path, stamp]) => stampOf(path) === stamp)) return known.result;
    const stamps = new Map<string, string>();
    dependencies = stamps;
    try {
      const result = search();
      this.#searches.set(key, { result, stamps });
      return result;
    } finally {
      dependencies = undefined;
    }
  }
}
