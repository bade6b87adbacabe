import type { Statement } from "better-sqlite3";
import type { Committer } from "../engine/committer.ts";
import { insertInto } from "../engine/sql.ts";

export interface WrapRow {
  readonly process: string;
  readonly plan: string;
  readonly job: string;
  /** As a shell would take it. */
  readonly command: string;
  readonly client: string | null;
  readonly checkpoints: "hooks" | "timed";
  readonly started_ms: number;
  readonly ended_ms: number | null;
  readonly exit_code: number | null;
  readonly end_reason: string | null;
  /** A list, as JSON. */
  readonly blocked_hosts: string;
}

const NOT_ENDED = { ended_ms: null, exit_code: null, end_reason: null, blocked_hosts: "[]" };

export class WrapTable {
  readonly #committer: Committer;
  readonly #insert: Statement;
  readonly #end: Statement;
  readonly #ofPlan: Statement<[string], WrapRow>;
  readonly #latest: Statement<[{ plan: string | null; limit: number }], WrapRow>;
  readonly #running: Statement<[], WrapRow>;
  readonly #unfinished: Statement<[number], number>;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#insert = insertInto(db, "wraps");
    this.#end = db.prepare(
      "UPDATE wraps SET ended_ms = ?, exit_code = ?, end_reason = ?, blocked_hosts = ? WHERE process = ?",
    );
    this.#ofPlan = db.prepare("SELECT * FROM wraps WHERE plan = ? ORDER BY rowid");
    this.#latest = db.prepare(`
      SELECT * FROM wraps WHERE @plan IS NULL OR plan = @plan ORDER BY ended_ms NOT NULL, rowid DESC LIMIT @limit`);
    this.#running = db.prepare("SELECT * FROM wraps WHERE ended_ms IS NULL");
    this.#unfinished = db
      .prepare<[number], number>(
        "SELECT count(*) FROM wraps WHERE ended_ms >= ? AND (exit_code IS NOT 0 OR end_reason NOT NULL)",
      )
      .pluck();
  }

  insert(run: Omit<WrapRow, keyof typeof NOT_ENDED | "started_ms">): void {
    this.#committer.write(this.#insert, { ...run, ...NOT_ENDED, started_ms: Date.now() });
  }

  end(process: string, exit_code: number | null, reason: string | null, blocked_hosts: string[]): void {
    this.#committer.write(this.#end, Date.now(), exit_code, reason, JSON.stringify(blocked_hosts), process);
  }

  /** Oldest first. */
  ofPlan(plan: string): WrapRow[] {
    return this.#ofPlan.all(plan);
  }

  /** Those that are running, and then the others, newest first. */
  latest(plan: string | undefined, limit: number): WrapRow[] {
    return this.#latest.all({ plan: plan ?? null, limit });
  }

  /** Of those that have ended since then, how many exited with an error or were stopped. */
  countUnfinished(since_ms: number): number {
    return this.#unfinished.get(since_ms) ?? 0;
  }

  running(): WrapRow[] {
    return this.#running.all();
  }
}
