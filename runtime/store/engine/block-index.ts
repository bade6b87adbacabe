import type { Statement } from "better-sqlite3";
import type { Committer } from "./committer.ts";

/** The rows with `after < seq ≤ through`. */
export interface Range {
  after: number;
  through: number;
}

export type Order = "ASC" | "DESC";

/**
 * Says in which blocks of a table's `seq` a plan has rows. An ordinary index would cost every commit
 * a page; this one is written once per plan and block.
 */
export class BlockIndex {
  readonly #committer: Committer;
  readonly #size: number;
  readonly #insert: Statement;
  readonly #next: Record<Order, Statement<[string, number, number], number>>;
  #latest: { block: number; plans: Set<string> } | undefined;

  constructor(committer: Committer, table: "event_blocks" | "job_blocks", size: number) {
    const { db } = committer;
    this.#committer = committer;
    this.#size = size;
    this.#insert = db.prepare(`INSERT OR IGNORE INTO ${table} VALUES (?, ?)`);
    const next = (order: Order) =>
      db
        .prepare<[string, number, number], number>(
          `SELECT block FROM ${table} WHERE plan = ? AND block BETWEEN ? AND ? ORDER BY block ${order} LIMIT 1`,
        )
        .pluck();
    this.#next = { ASC: next("ASC"), DESC: next("DESC") };
  }

  add(plan: string, seq: number): void {
    const block = this.#blockOf(seq);
    if (this.#latest?.block !== block) this.#latest = { block, plans: new Set() };
    const { plans } = this.#latest;
    if (plans.has(plan)) return;
    this.#committer.write(this.#insert, plan, block);
    this.#committer.onRollback(() => plans.delete(plan));
    plans.add(plan);
  }

  /** The parts of a range that may hold rows of the plan. */
  *within(plan: string, { after, through }: Range, order: Order): Generator<Range> {
    while (after < through) {
      const block = this.#next[order].get(plan, this.#blockOf(after + 1), this.#blockOf(through));
      if (block === undefined) return;
      const before = block * this.#size - 1;
      yield { after: Math.max(after, before), through: Math.min(through, before + this.#size) };
      if (order === "ASC") after = before + this.#size;
      else through = before;
    }
  }

  #blockOf(seq: number): number {
    return Math.floor(seq / this.#size);
  }
}
