import type { Statement } from "better-sqlite3";
import type { Committer } from "../engine/committer.ts";
import { insertInto } from "../engine/sql.ts";

export interface ProcessRow {
  readonly id: string;
  readonly session: string;
  readonly plan: string;
  readonly job: string;
  readonly command: string;
  readonly cwd: string;
  readonly tty: 0 | 1;
  readonly started_ms: number;
  readonly ended_ms: number | null;
  readonly exit_code: number | null;
  readonly end_reason: string | null;
}

const NOT_ENDED = { ended_ms: null, exit_code: null, end_reason: null };

export class ProcessTable {
  readonly #committer: Committer;
  readonly #insert: Statement;
  readonly #end: Statement;
  readonly #forgetEnded: Statement;
  readonly #byId: Statement<[string], ProcessRow>;
  readonly #latest: Statement<[string, number], ProcessRow>;
  readonly #running: Statement<[], string>;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#insert = insertInto(db, "processes");
    this.#end = db.prepare("UPDATE processes SET ended_ms = ?, exit_code = ?, end_reason = ? WHERE id = ?");
    this.#forgetEnded = db.prepare("DELETE FROM processes WHERE plan = ? AND ended_ms NOT NULL");
    this.#byId = db.prepare("SELECT * FROM processes WHERE id = ?");
    this.#latest = db.prepare(`
      SELECT * FROM processes WHERE rowid IN (
        SELECT rowid FROM processes WHERE plan = ? ORDER BY ended_ms NOT NULL, rowid DESC LIMIT ?
      ) ORDER BY rowid`);
    this.#running = db.prepare<[], string>("SELECT id FROM processes WHERE ended_ms IS NULL").pluck();
  }

  insert(process: Omit<ProcessRow, keyof typeof NOT_ENDED | "started_ms">): void {
    this.#committer.write(this.#insert, { ...process, ...NOT_ENDED, started_ms: Date.now() });
  }

  end(id: string, exit_code: number | null, reason: string | null): void {
    this.#committer.write(this.#end, Date.now(), exit_code, reason, id);
  }

  /** For a plan that has ended. The audit log still tells of its processes. */
  forgetEnded(plan: string): void {
    this.#committer.write(this.#forgetEnded, plan);
  }

  find(id: string): ProcessRow | undefined {
    return this.#byId.get(id);
  }

  /** Those that are running, and as many of the latest others as fit. Oldest first. */
  latestOf(plan: string, limit: number): ProcessRow[] {
    return this.#latest.all(plan, limit);
  }

  running(): string[] {
    return this.#running.all();
  }
}
