import { hash } from "node:crypto";

/**
 * Random choices seeded by a name.
 * Each actor has its own, so that one's timing never changes another's choices.
 */
export class Random {
  #drawn = 0;

  constructor(name) {
    this.name = name;
  }

  fork(part) {
    return new Random(`${this.name}/${part}`);
  }

  /** A unique label, by which a call is recognised in the record. */
  tag() {
    return `${this.name}/${this.#drawn++}`;
  }

  #fraction() {
    return hash("sha256", this.tag(), "buffer").readUInt32BE() / 2 ** 32;
  }

  /** Both ends are included. */
  int(least, most) {
    return least + Math.floor(this.#fraction() * (most - least + 1));
  }

  chance(probability) {
    return this.#fraction() < probability;
  }

  pick(items) {
    return items[this.int(0, items.length - 1)];
  }

  /** Picks from pairs of a weight and an item. */
  weighted(pairs) {
    return this.pick(pairs.flatMap(([weight, item]) => Array(weight).fill(item)));
  }

  shuffled(items) {
    const left = [...items];
    return items.map(() => left.splice(this.int(0, left.length - 1), 1)[0]);
  }
}
