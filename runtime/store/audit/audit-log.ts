import type { Statement } from "better-sqlite3";
import { pacer } from "../../../sandbox/base/pacer.ts";
import { isoTime } from "../../base/time.ts";
import type { EventType } from "../../protocol/events.ts";
import { Appender } from "../engine/appender.ts";
import { BlockIndex, type Order, type Range } from "../engine/block-index.ts";
import type { Committer } from "../engine/committer.ts";
import { matching } from "../engine/sql.ts";
import { chainHash, type EventRow, eventBody, eventJson, GENESIS, type Head } from "./chain.ts";

/** Whom an event is about. */
export interface Subject {
  session?: string | null;
  plan?: string | null;
  job?: string | null;
}

export interface EventDetails {
  guard_name?: string;
  result?: string;
  reason?: string | null;
  context?: object;
}

export interface LoggedEvent {
  row: EventRow;
  json: string;
}

export type EventFilters = { session?: string; plan?: string; job?: string; type?: string };

const COLUMNS = "seq, at, type, session, plan, job, guard_name, result, reason, context, hash";
/** Part of the stored format. */
export const EVENT_BLOCK_SEQS = 4096;
const WINDOW_SEQS = 5000;
const WINDOW_ROWS = 250;

/** SQLite would replace half a surrogate pair, and the stored event would no longer match its hash. */
const storable = (text: string | null | undefined): string | null => text?.toWellFormed() ?? null;

export class AuditLog {
  readonly #committer: Committer;
  readonly #rows: Appender;
  readonly #byPlan: BlockIndex;
  readonly #listeners = new Set<(events: LoggedEvent[]) => void>();
  readonly #queries = new Map<string, Statement<unknown[], EventRow>>();
  #head: Head;
  #uncommitted: { row: EventRow; body: string }[] = [];

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#byPlan = new BlockIndex(committer, "event_blocks", EVENT_BLOCK_SEQS);
    this.#rows = new Appender(committer, "events", COLUMNS);
    this.#head =
      db.prepare<[], Head>("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1").get() ?? GENESIS;
  }

  /** The last event on disk. It moves only at a commit, so a failed write leaves no trace in the chain. */
  get head(): Head {
    return this.#head;
  }

  /** The `seq` that the next event will have. */
  get nextSeq(): number {
    return (this.#uncommitted.at(-1)?.row ?? this.#head).seq + 1;
  }

  append(type: EventType, subject: Subject, details: EventDetails = {}): void {
    this.#committer.onRollback(this.#forget);
    if (this.#uncommitted.length === 0) this.#committer.afterCommit(() => this.#publish());
    const previous = this.#uncommitted.at(-1)?.row ?? this.#head;
    const row: EventRow = {
      seq: previous.seq + 1,
      at: isoTime(Date.now()),
      type,
      session: subject.session ?? null,
      plan: subject.plan ?? null,
      job: subject.job ?? null,
      guard_name: storable(details.guard_name),
      result: storable(details.result),
      reason: storable(details.reason),
      context: details.context ? JSON.stringify(details.context) : "{}",
      hash: "",
    };
    const body = eventBody(row);
    row.hash = chainHash(previous.hash, body);
    this.#uncommitted.push({ row, body });
    const { seq, at, session, plan, job, guard_name, result, reason, context, hash } = row;
    this.#rows.add(seq, at, type, session, plan, job, guard_name, result, reason, context, hash);
    if (plan !== null) this.#byPlan.add(plan, seq);
  }

  /** Calls the listener with each commit's events. Returns a function that ends this. */
  listen(listener: (events: LoggedEvent[]) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /**
   * The events with `after < seq ≤ through` that match. It reads a window at a time and lets other work
   * run between windows, so that a search of a long log delays no one.
   */
  async *scan(filters: EventFilters, range: Range, order: Order = "ASC"): AsyncGenerator<EventRow> {
    const pace = pacer();
    for (const part of filters.plan === undefined
      ? [range]
      : this.#byPlan.within(filters.plan, range, order)) {
      for (const rows of this.#windows(filters, part, order)) {
        yield* rows;
        await pace();
      }
    }
  }

  *#windows(filters: EventFilters, { after, through }: Range, order: Order): Generator<EventRow[]> {
    while (after < through) {
      const window =
        order === "ASC"
          ? { after, through: Math.min(through, after + WINDOW_SEQS) }
          : { after: Math.max(after, through - WINDOW_SEQS), through };
      const rows = this.#read(filters, window, order);
      const last = rows.length === WINDOW_ROWS ? rows.at(-1) : undefined;
      if (order === "ASC") after = last?.seq ?? window.through;
      else through = last ? last.seq - 1 : window.after;
      yield rows;
    }
  }

  #read(filters: EventFilters, range: Range, order: Order): EventRow[] {
    const sql = `SELECT * FROM events WHERE seq > @after AND seq <= @through${matching(filters)}
      ORDER BY seq ${order} LIMIT ${WINDOW_ROWS}`;
    const statement = this.#queries.get(sql) ?? this.#committer.db.prepare<unknown[], EventRow>(sql);
    this.#queries.set(sql, statement);
    return statement.all({ ...filters, ...range });
  }

  readonly #forget = (): void => void this.#uncommitted.pop();

  #publish(): void {
    const committed = this.#uncommitted.splice(0);
    const { seq, hash } = committed.at(-1)?.row ?? this.#head;
    this.#head = { seq, hash };
    if (this.#listeners.size === 0) return;
    const events = committed.map(({ row, body }) => ({ row, json: eventJson(row, body) }));
    for (const listener of this.#listeners) listener(events);
  }
}
