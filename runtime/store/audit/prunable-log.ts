import type { Statement } from "better-sqlite3";
import type { Order, Range } from "../engine/block-index.ts";
import type { Committer } from "../engine/committer.ts";
import { AuditLog, type EventFilters } from "./audit-log.ts";
import { type EventRow, type Head, prunedError, readAnchor } from "./chain.ts";

/** The log, whose oldest events can be removed. A reader who would miss one of them is told so. */
export class PrunableLog extends AuditLog {
  readonly #committer: Committer;
  readonly #lastPruned: Statement<[string], number>;
  readonly #cut: Statement[];
  #anchor: Head;

  constructor(committer: Committer) {
    super(committer);
    const { db } = committer;
    this.#committer = committer;
    this.#anchor = readAnchor(db);
    this.#lastPruned = db.prepare<[string], number>("SELECT seq FROM pruned_owners WHERE owner = ?").pluck();
    const noteLast = (owner: string): string => `
      REPLACE INTO pruned_owners
      SELECT ${owner}, max(seq) FROM events WHERE seq <= @seq AND ${owner} IS NOT NULL GROUP BY 1`;
    this.#cut = [
      noteLast("session"),
      noteLast("plan"),
      "DELETE FROM events WHERE seq <= @seq",
      "UPDATE log_anchor SET seq = @seq, hash = @hash",
    ].map((sql) => db.prepare(sql));
  }

  /** The last event that was removed. */
  get anchor(): Head {
    return this.#anchor;
  }

  /** Removes every event up to this one. The log must already record a prune that goes so far. */
  cut({ seq, hash }: Head): void {
    for (const statement of this.#cut) this.#committer.write(statement, { seq, hash });
    const before = this.#anchor;
    this.#anchor = { seq, hash };
    this.#committer.onRollback(() => {
      this.#anchor = before;
    });
  }

  /** The last removed event of this plan, else of this session, else of all; 0 if there is none. */
  prunedThrough({ session, plan }: EventFilters): number {
    const owner = plan ?? session;
    return owner === undefined ? this.#anchor.seq : (this.#lastPruned.get(owner) ?? 0);
  }

  /** The `seq` to read on from, for a reader who has seen the events up to `after`. A new reader starts after the pruned ones. */
  resumeAfter(filters: EventFilters, after: number): number {
    if (after === 0) return this.prunedThrough(filters);
    this.#assertKept(filters, after);
    return after;
  }

  /** A forward scan throws rather than skip events that a prune removes, before the scan or during it. */
  override async *scan(filters: EventFilters, range: Range, order: Order = "ASC"): AsyncGenerator<EventRow> {
    if (order === "DESC")
      return yield* super.scan(filters, { ...range, after: Math.max(range.after, this.#anchor.seq) }, order);
    let reached = filters.plan === undefined ? this.resumeAfter(filters, range.after) : range.after;
    const kept = { ...range, after: Math.max(reached, this.#anchor.seq) };
    for await (const row of super.scan(filters, kept, order)) {
      this.#assertKept(filters, reached);
      reached = row.seq;
      yield row;
    }
    this.#assertKept(filters, reached);
  }

  #assertKept(filters: EventFilters, after: number): void {
    const through = after < this.#anchor.seq ? this.prunedThrough(filters) : 0;
    if (after < through) throw prunedError(through);
  }
}
