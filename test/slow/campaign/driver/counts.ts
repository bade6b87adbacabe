/** How often each thing has been done, so that the one that was done least can come next. */
export class Counts {
  #counts = new Map();

  of(name) {
    return this.#counts.get(name) ?? 0;
  }

  add(name) {
    this.#counts.set(name, this.of(name) + 1);
  }

  /** By how much `name` is ahead of the one of `names` that was done least. */
  leadOf(name, names) {
    return this.of(name) - Math.min(...names.map((it) => this.of(it)));
  }
}
