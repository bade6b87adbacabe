const SPARE_DELETES = 64;

/**
 * A map for entries that come and go with every call. V8 links each table that a `Map` outgrows to the
 * next, so once one is in the old generation, all that the map ever holds is dragged there too.
 * This one starts afresh before that happens. docs/internals/benchmarks.md says what that saves.
 */
export class BusyMap<Key, Value> {
  #map = new Map<Key, Value>();
  #deletes = 0;

  get size(): number {
    return this.#map.size;
  }

  get(key: Key): Value | undefined {
    return this.#map.get(key);
  }

  set(key: Key, value: Value): void {
    this.#map.set(key, value);
  }

  delete(key: Key): void {
    if (!this.#map.delete(key) || ++this.#deletes < this.#map.size * 4 + SPARE_DELETES) return;
    this.#map = new Map(this.#map);
    this.#deletes = 0;
  }

  clear(): void {
    this.#map = new Map();
  }

  /** A copy, oldest first. */
  keys(): Key[] {
    return [...this.#map.keys()];
  }

  /** A copy, oldest first. */
  values(): Value[] {
    return [...this.#map.values()];
  }
}

export class BusySet<Value> {
  readonly #map = new BusyMap<Value, Value>();

  add(value: Value): void {
    this.#map.set(value, value);
  }

  delete(value: Value): void {
    this.#map.delete(value);
  }

  [Symbol.iterator](): Iterator<Value> {
    return this.#map.values().values();
  }
}
