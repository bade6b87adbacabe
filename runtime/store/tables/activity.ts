import type { Statement } from "better-sqlite3";
import type { Micros } from "../../base/money.ts";
import { type EventType, eventTypesWhere } from "../../protocol/events.ts";
import type { Committer } from "../engine/committer.ts";
import { type Page, type PageQuery, takePage } from "../engine/sql.ts";

/** For `type IN (…)`. */
const sqlList = (types: EventType[]): string => types.map((type) => `'${type}'`).join(", ");

const SUMMED = sqlList(eventTypesWhere(({ countsAs }) => countsAs));
const CHARGED = sqlList(eventTypesWhere(({ countsAs }) => countsAs === "charge"));
const REFUSED = sqlList(eventTypesWhere(({ countsAs }) => countsAs === "refusal"));
const WARNED = sqlList(eventTypesWhere(({ countsAs }) => countsAs === "warning"));
const ENDED = sqlList(eventTypesWhere(({ ends }) => ends === "job"));

const TOTALS = `
  total(events) FILTER (WHERE type IN (${ENDED})) AS jobs,
  total(events) FILTER (WHERE type IN (${sqlList(["job.failed", "job.unknown"])})) AS failed,
  total(events) FILTER (WHERE type IN (${sqlList(["job.denied"])})) AS denied,
  total(micros) AS micros`;

export interface ActivityTotals {
  jobs: number;
  failed: number;
  denied: number;
  micros: Micros;
}

/** Sums of the audit log, by the minute. `runtime/reports/activity.ts` adds new events to them. */
export class ActivityTable {
  readonly #committer: Committer;
  readonly #addEvents: Statement[];
  readonly #isUnknown: Statement<[string]>;
  readonly #noteVerdict: Statement;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#addEvents = [
      db.prepare(`
        INSERT INTO activity
        SELECT unixepoch(at) / 60 * 60000, plan, type, ifnull(context ->> 'tool', ''), ifnull(guard_name, ''),
          count(*), total(iif(type IN (${CHARGED}), round((context ->> 'cost') * 1e6), 0))
        FROM events NOT INDEXED
        WHERE seq > ? AND seq <= ? AND plan IS NOT NULL AND type IN (${SUMMED})
        GROUP BY 1, 2, 3, 4, 5
        ON CONFLICT DO UPDATE SET events = events + excluded.events, micros = micros + excluded.micros`),
      db.prepare(`
        INSERT OR IGNORE INTO unknown_jobs
        SELECT job FROM events WHERE seq > ? AND seq <= ? AND type IN (${sqlList(["job.unknown"])})`),
    ];
    this.#isUnknown = db.prepare("SELECT 1 FROM unknown_jobs WHERE job = ?");
    this.#noteVerdict = db.prepare("DELETE FROM unknown_jobs WHERE job = ?");
  }

  /** Adds the events with `after < seq ≤ through`. */
  addEvents(after: number, through: number): void {
    for (const statement of this.#addEvents) this.#committer.write(statement, after, through);
  }

  byType(since_ms: number): { type: string; events: number; micros: Micros }[] {
    return this.#sum("type, sum(events) AS events, total(micros) AS micros", "GROUP BY type", since_ms);
  }

  /** Steps are counted from `since_ms`. Those in which nothing happened are left out. */
  byStep(since_ms: number, step_ms: number): (ActivityTotals & { step: number })[] {
    const step = `CAST((minute_ms - @since_ms) / ${step_ms} AS INTEGER) AS step`;
    return this.#sum(`${step}, ${TOTALS}`, "GROUP BY step", since_ms);
  }

  byTool(since_ms: number, limit: number): (ActivityTotals & { tool: string })[] {
    const rest = `AND type IN (${ENDED}) GROUP BY tool ORDER BY jobs DESC, tool LIMIT ${limit}`;
    return this.#sum(`tool, ${TOTALS}`, rest, since_ms);
  }

  /** The latest first. `plans` also counts those beyond the limit. */
  byPlan(since_ms: number, limit: number): (ActivityTotals & { plan: string; plans: number })[] {
    const rest = `GROUP BY plan ORDER BY max(minute_ms) DESC, jobs DESC LIMIT ${limit}`;
    return this.#sum(`plan, count(*) OVER () AS plans, ${TOTALS}`, rest, since_ms);
  }

  /** `tool` is one of those that the rule refused. */
  refusals(since_ms: number, limit: number): { rule: string; count: number; tool: string; tools: number }[] {
    const columns = "rule, sum(events) AS count, max(tool) AS tool, count(DISTINCT tool) AS tools";
    const rest = `AND type IN (${REFUSED}) GROUP BY rule ORDER BY count DESC, rule LIMIT ${limit}`;
    return this.#sum(columns, rest, since_ms);
  }

  warnings(since_ms: number, limit: number): { type: string; rule: string; plan: string; count: number }[] {
    const rest = `AND type IN (${WARNED}) GROUP BY type, rule, plan ORDER BY max(minute_ms) DESC LIMIT ${limit}`;
    return this.#sum("type, rule, plan, sum(events) AS count", rest, since_ms);
  }

  /** Open plans that hold changes. */
  unappliedPlans(limit: number): string[] {
    const sql = "SELECT id FROM plans INDEXED BY live_plans WHERE ended_ms IS NULL AND changed_files > 0";
    return this.#committer.db.prepare<[], string>(`${sql} LIMIT ${limit}`).pluck().all();
  }

  /** Sessions whose breaker is open. */
  stoppedSessions(limit: number): { id: string; name: string | null }[] {
    const sql = `SELECT id, name FROM sessions WHERE breaker_open AND state = 'active' LIMIT ${limit}`;
    return this.#committer.db.prepare<[], { id: string; name: string | null }>(sql).all();
  }

  /** Oldest first. */
  unknownJobs({ cursor = 0, limit }: PageQuery): Page<{ job: string }> & { total: number } {
    const { db } = this.#committer;
    const statement = db.prepare<[number], { cursor: number; job: string }>(
      "SELECT rowid AS cursor, job FROM unknown_jobs WHERE rowid > ? ORDER BY rowid",
    );
    const total = db.prepare<[], number>("SELECT count(*) FROM unknown_jobs").pluck().get() ?? 0;
    return { ...takePage(statement.iterate(cursor), limit), total };
  }

  awaitsVerdict(job: string): boolean {
    return this.#isUnknown.get(job) !== undefined;
  }

  noteVerdict(job: string): void {
    this.#committer.write(this.#noteVerdict, job);
  }

  #sum<Row>(columns: string, rest: string, since_ms: number): Row[] {
    return this.#committer.db
      .prepare<unknown[], Row>(`SELECT ${columns} FROM activity WHERE minute_ms >= @since_ms ${rest}`)
      .all({ since_ms });
  }
}
