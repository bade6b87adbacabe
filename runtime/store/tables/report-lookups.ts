import type { ReportedApply } from "../../protocol/report.ts";
import type { EventRow } from "../audit/chain.ts";
import type { Committer } from "../engine/committer.ts";
import type { Db } from "../engine/database.ts";

/** `total` also counts the rows beyond the limit. */
type Counted<Row> = Row & { total: number };

interface ApplyRow {
  at_ms: number;
  type: ReportedApply["type"];
  files: number;
  /** JSON */
  branches: string;
}

interface RefusedHostRow {
  host: string;
  port: number;
  seq: number;
  plan: string;
  job: string | null;
  count: number;
}

const TOTAL = "count(*) OVER () AS total";

/** What the report and the search of the log look up besides the sums. None of it scans the log. */
export class ReportLookups {
  readonly #db: Db;

  constructor({ db }: Committer) {
    this.#db = db;
  }

  /** Undefined if it was pruned. */
  event(seq: number): EventRow | undefined {
    return this.#all<EventRow>("SELECT * FROM events WHERE seq = ?", seq)[0];
  }

  /** The plans that had an apply or an undo, the latest first. */
  appliedPlans(since_ms: number, limit: number): Counted<{ plan: string }>[] {
    const sql = `SELECT plan, ${TOTAL} FROM applies INDEXED BY applies_by_time WHERE at_ms >= ?
      GROUP BY plan ORDER BY max(at_ms) DESC, max(rowid) DESC LIMIT ?`;
    return this.#all(sql, since_ms, limit);
  }

  /** The latest first. */
  appliesOf(plan: string, limit: number): Counted<ApplyRow>[] {
    const sql = `SELECT *, ${TOTAL} FROM applies WHERE plan = ? ORDER BY at_ms DESC, rowid DESC LIMIT ?`;
    return this.#all(sql, plan, limit);
  }

  /** Open plans that have changed files, and then those that have written something, which may be commits. */
  stagedPlans(limit: number): { id: string; with_files: number }[] {
    const sql = `SELECT id, total(changed_files > 0) OVER () AS with_files FROM plans INDEXED BY live_plans
      WHERE ended_ms IS NULL AND (changed_files > 0 OR revision > 0)
      ORDER BY changed_files > 0 DESC, created_ms DESC LIMIT ?`;
    return this.#all(sql, limit);
  }

  /** Sessions whose breaker is open. */
  stoppedSessions(limit: number): { id: string; name: string | null }[] {
    return this.#all("SELECT id, name FROM sessions WHERE breaker_open AND state = 'active' LIMIT ?", limit);
  }

  pausedSessions(limit: number): Counted<{ id: string }>[] {
    return this.#all(`SELECT id, ${TOTAL} FROM sessions WHERE has_ended = 0 AND paused LIMIT ?`, limit);
  }

  pausedPlans(limit: number): Counted<{ id: string }>[] {
    const sql = `SELECT id, ${TOTAL} FROM plans INDEXED BY live_plans WHERE ended_ms IS NULL AND state = 'paused' LIMIT ?`;
    return this.#all(sql, limit);
  }

  /** Each host once for a session, with the plan and job that last tried it. The latest first. */
  refusedHosts(since: string, limit: number): Counted<RefusedHostRow>[] {
    const sql = `SELECT context ->> 'host' AS host, context ->> 'port' AS port, plan, job, max(seq) AS seq,
        count(*) AS count, ${TOTAL}
      FROM events INDEXED BY refused_hosts WHERE type = 'host.refused' AND at >= ? AND plan IS NOT NULL
      GROUP BY session, 1, 2 ORDER BY 5 DESC LIMIT ?`;
    return this.#all(sql, since, limit);
  }

  /** By their own name or their client's, in any case of its letters. */
  sessionsNamed(name: string): { id: string; first_seq: number }[] {
    return this.#all("SELECT id, first_seq FROM sessions WHERE ? COLLATE NOCASE IN (name, client)", name);
  }

  /** Whether a tool of this name, in any case of its letters, has ever run. */
  hasRun(tool: string): boolean {
    return this.#all("SELECT 1 FROM track_records WHERE tool = ? COLLATE NOCASE LIMIT 1", tool).length > 0;
  }

  #all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.#db.prepare<unknown[], Row>(sql).all(...values);
  }
}
