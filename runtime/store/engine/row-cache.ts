import { LRUCache } from "lru-cache";
import { LIMITS } from "../../base/limits.ts";
import type { Committer } from "./committer.ts";

/** Rows that every call reads and changes: read once, and written once per commit however often they change. */
export class RowCache<Row extends object> {
  readonly #committer: Committer;
  readonly #committed = new LRUCache<string, Row>({ max: LIMITS.cached_rows });
  #changed = new Map<string, Row>();

  /** `write` is also given the row as it was last committed, if that is still in memory. */
  constructor(committer: Committer, write: (row: Row, before: Row | undefined) => void) {
    this.#committer = committer;
    committer.beforeEveryCommit(() => {
      if (this.#changed.size === 0) return;
      for (const [key, row] of this.#changed) {
        write(row, this.#committed.get(key));
        this.#committed.set(key, row);
      }
      this.#changed = new Map();
    });
  }

  get<Loaded extends Row | undefined>(key: string, load: () => Loaded): Row | Loaded {
    const cached = this.#changed.get(key) ?? this.#committed.get(key);
    if (cached) return cached;
    const row = load();
    if (row) this.#committed.set(key, row);
    return row;
  }

  put(key: string, row: Row): Row {
    this.#committer.onRollback(this.#forget);
    this.#changed.set(key, row);
    return row;
  }

  /** A failed commit is rare, so it simply empties the cache. */
  readonly #forget = (): void => {
    this.#changed.clear();
    if (this.#committed.size > 0) this.#committed.clear();
  };
}
