import type { Repeat } from "../../store/tables/story.ts";

/**
 * Which revisions of a stage have led to which. Each follows the one before it, except that a rollback follows the
 * revision that it restores. So a revision's changes are taken back when it is no ancestor of the present one.
 */
export class Lineage {
  readonly #repeats: Repeat[];
  readonly #sameAs: Map<number, number>;

  /** `repeats` are newest first. */
  constructor(repeats: Repeat[]) {
    this.#repeats = repeats;
    this.#sameAs = new Map(repeats.map(({ revision, same_as }) => [revision, same_as]));
  }

  /** Returns a test for the revisions whose changes are part of this one. */
  ancestorsOf(revision: number): (other: number) => boolean {
    const spans: [first: number, last: number][] = [];
    let last = revision;
    for (const repeat of this.#repeats) {
      if (repeat.revision > last) continue;
      spans.push([repeat.revision, last]);
      last = repeat.same_as;
    }
    spans.push([0, last]);
    return (other) => spans.some(([from, to]) => from <= other && other <= to);
  }

  /** The first revision at which the plan saw the files of this one. */
  originOf(revision: number): number {
    let origin = revision;
    while (this.#sameAs.has(origin)) origin = this.#sameAs.get(origin) as number;
    return origin;
  }
}
