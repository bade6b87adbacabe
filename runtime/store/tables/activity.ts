import type { Statement } from "better-sqlite3";
import type { Micros } from "../../base/money.ts";
import { eventTypesWhere } from "../../protocol/events.ts";
import type { Committer } from "../engine/committer.ts";
import { type Page, type PageQuery, sqlList, takePage } from "../engine/sql.ts";

const SUMMED = sqlList(eventTypesWhere(({ countsAs }) => countsAs));
const CHARGED = sqlList(eventTypesWhere(({ countsAs }) => countsAs === "charge"));
const REFUSED = sqlList(eventTypesWhere(({ countsAs }) => countsAs === "refusal"));
const WARNED = sqlList(eventTypesWhere(({ countsAs }) => countsAs === "warning"));
const APPLIES = sqlList(["plan.applied", "plan.partly_applied", "plan.undone"]);
const ENDED = sqlList(eventTypesWhere(({ ends }) => ends === "job"));

const FAILED_COMMANDS =
  "total(events) FILTER (WHERE type = 'job.succeeded' AND rule = 'exit_code') AS failed_commands";
const TOTALS = `
  total(events) FILTER (WHERE type IN (${ENDED})) AS jobs,
  total(events) FILTER (WHERE type IN (${sqlList(["job.failed", "job.unknown"])})) AS failed,
  total(events) FILTER (WHERE type IN (${sqlList(["job.denied"])})) AS denied,
  ${FAILED_COMMANDS},
  total(micros) AS micros`;

export interface ActivityTotals {
  jobs: number;
  failed: number;
  denied: number;
  failed_commands: number;
  micros: Micros;
}

export interface Group extends ActivityTotals {
  key: string;
  events: number;
  /** One of the tools that its events name, and how many there are. */
  tool: string;
  tools: number;
  last_ms: number;
  last_seq: number;
}

interface Ranking {
  rows: Group[];
  /** The sum of the groups that did not fit. */
  rest: (ActivityTotals & { events: number; entries: number }) | undefined;
}

/** Pieces of SQL. `order` may name the fields of a group. */
interface RankQuery {
  key: string;
  where?: string;
  order: string;
}

interface WarningRow {
  type: string;
  rule: string;
  plan: string;
  count: number;
  last_seq: number;
  total: number;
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
      // The label of a recorded cost takes the place of a tool, and a command's error that of a rule.
      db.prepare(`
        INSERT INTO activity
        SELECT unixepoch(at) / 60 * 60000, plan, type, coalesce(context ->> 'tool', context ->> 'label', ''),
          iif(type = 'job.succeeded' AND context ->> 'exit_code', 'exit_code', ifnull(guard_name, '')),
          count(*), total(iif(type IN (${CHARGED}), round((context ->> 'cost') * 1e6), 0)),
          max(seq)
        FROM events NOT INDEXED
        WHERE seq > ? AND seq <= ? AND plan IS NOT NULL AND type IN (${SUMMED})
        GROUP BY 1, 2, 3, 4, 5
        ON CONFLICT DO UPDATE SET events = events + excluded.events, micros = micros + excluded.micros,
          last_seq = excluded.last_seq`),
      // An undo of version 0.1.0 gives no count, and was always of the whole plan.
      db.prepare(`
        INSERT INTO applies
        SELECT unixepoch(at) * 1000, plan, type,
          coalesce(context ->> 'files', (SELECT changed_files FROM plans WHERE id = plan), 0),
          ifnull(context -> 'branches', '[]')
        FROM events WHERE seq > ? AND seq <= ? AND type IN (${APPLIES})
          AND (type = 'plan.undone' OR context ->> 'files' > 0 OR context -> 'branches' IS NOT NULL)`),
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

  byType(since_ms: number): { type: string; events: number; failed_commands: number; micros: Micros }[] {
    return this.#sum(
      `type, sum(events) AS events, ${FAILED_COMMANDS}, total(micros) AS micros`,
      "GROUP BY type",
      since_ms,
    );
  }

  /**
   * Steps are counted from `since_ms`. Those in which nothing happened are left out. The last one also takes what
   * seems to be later, as it does after the clock was set back.
   */
  byStep(since_ms: number, step_ms: number, last: number): (ActivityTotals & { step: number })[] {
    const step = `min(${last}, CAST((minute_ms - @since_ms) / ${step_ms} AS INTEGER)) AS step`;
    return this.#sum(`${step}, ${TOTALS}`, "GROUP BY step", since_ms);
  }

  byTool(since_ms: number, limit: number): Ranking {
    return this.#rank({ key: "tool", where: `type IN (${ENDED})`, order: "jobs DESC" }, since_ms, limit);
  }

  /** Money that was spent elsewhere. */
  byLabel(since_ms: number, limit: number): Ranking {
    return this.#rank(
      { key: "tool", where: "type = 'cost.recorded'", order: "micros DESC" },
      since_ms,
      limit,
    );
  }

  byProject(since_ms: number, limit: number): Ranking {
    const key = "(SELECT project FROM plans WHERE id = plan)";
    return this.#rank({ key, order: "micros DESC, jobs DESC" }, since_ms, limit);
  }

  /** Plans that have changes come first, so that a cut leaves them in. Then the latest. */
  byPlan(since_ms: number, limit: number): Ranking {
    const hasChanges = `(SELECT changed_files > 0 FROM plans WHERE id = key)
      OR EXISTS (SELECT 1 FROM applies WHERE applies.plan = key)`;
    return this.#rank(
      { key: "plan", order: `(${hasChanges}) DESC, last_ms DESC, jobs DESC` },
      since_ms,
      limit,
    );
  }

  /** Refusals by rule, the most frequent first. */
  refusals(since_ms: number, limit: number): Ranking {
    return this.#rank({ key: "rule", where: `type IN (${REFUSED})`, order: "events DESC" }, since_ms, limit);
  }

  /** The latest first. `total` also counts those beyond the limit. */
  warnings(since_ms: number, limit: number): WarningRow[] {
    const columns =
      "type, rule, plan, sum(events) AS count, max(last_seq) AS last_seq, count(*) OVER () AS total";
    const rest = `AND type IN (${WARNED}) GROUP BY type, rule, plan ORDER BY max(minute_ms) DESC LIMIT ${limit}`;
    return this.#sum(columns, rest, since_ms);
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

  /** Groups the rows by `key`. The groups beyond the limit are summed into one, so that nothing is left out. */
  #rank({ key, where = "true", order }: RankQuery, since_ms: number, limit: number): Ranking {
    const sums = ["events", "jobs", "failed", "denied", "failed_commands", "micros"].map(
      (name) => `total(${name}) AS ${name}`,
    );
    const groups = this.#committer.db
      .prepare<unknown[], Group & { entries: number }>(`
        WITH grouped AS (
          SELECT ${key} AS key, sum(events) AS events, ${TOTALS}, max(tool) AS tool, count(DISTINCT tool) AS tools,
            max(minute_ms) AS last_ms, max(last_seq) AS last_seq
          FROM activity WHERE minute_ms >= @since_ms AND ${where} GROUP BY 1
        ), ranked AS (SELECT *, row_number() OVER (ORDER BY ${order}, key) AS rank FROM grouped)
        SELECT key, tool, tools, last_ms, last_seq, count(*) AS entries, ${sums}
        FROM ranked GROUP BY min(rank, @limit + 1) ORDER BY min(rank, @limit + 1)`)
      .all({ since_ms, limit });
    return { rows: groups.slice(0, limit), rest: groups[limit] };
  }

  #sum<Row>(columns: string, rest: string, since_ms: number): Row[] {
    return this.#committer.db
      .prepare<unknown[], Row>(`SELECT ${columns} FROM activity WHERE minute_ms >= @since_ms ${rest}`)
      .all({ since_ms });
  }
}
