import type { Statement } from "better-sqlite3";
import type { Committer } from "./committer.ts";

const ROWS_PER_STATEMENT = [32, 16, 8, 4, 2, 1];

/** Gathers a transaction's new rows of one table, and inserts many to a statement: that is about twice as fast. */
export class Appender {
  readonly #committer: Committer;
  readonly #inserts: { values: number; sql: string; statement?: Statement }[];
  #values: unknown[] = [];

  constructor(committer: Committer, table: string, columns: string) {
    const row = `(${columns.replace(/\w+/g, "?")})`;
    this.#committer = committer;
    this.#inserts = ROWS_PER_STATEMENT.map((rows) => ({
      values: rows * columns.split(",").length,
      // A failure takes the transaction with it anyway, so SQLite need keep no journal to undo the statement alone.
      sql: `INSERT OR ROLLBACK INTO ${table} (${columns}) VALUES ${Array(rows).fill(row)}`,
    }));
    committer.beforeEveryCommit(() => this.flush());
  }

  add(...row: unknown[]): void {
    this.#committer.onRollback(this.#forget);
    this.#values.push(...row);
  }

  /** Inserts the gathered rows now. Call it before reading the table inside a commit. */
  flush(): void {
    if (this.#values.length === 0) return;
    const values = this.#values;
    this.#forget();
    let done = 0;
    for (const insert of this.#inserts) {
      while (done + insert.values <= values.length) {
        insert.statement ??= this.#committer.db.prepare(insert.sql);
        insert.statement.run(...values.slice(done, done + insert.values));
        done += insert.values;
      }
    }
  }

  readonly #forget = (): void => {
    this.#values = [];
  };
}
