// The audit log's format: how an event is written, and how each hash seals all that came before.
import { setImmediate as nextTurn } from "node:timers/promises";
import { RequestError } from "../../base/errors.ts";
import { sha256 } from "../../base/ids.ts";
import type { EventType } from "../../protocol/events.ts";
import type { Db } from "../engine/database.ts";

export interface EventRow {
  seq: number;
  at: string;
  type: EventType;
  session: string | null;
  plan: string | null;
  job: string | null;
  guard_name: string | null;
  result: string | null;
  reason: string | null;
  /** JSON */
  context: string;
  hash: string;
}

export interface Head {
  seq: number;
  hash: string;
}

export const GENESIS: Head = { seq: 0, hash: "0".repeat(64) };

/** The event's JSON, up to but without `,"hash":…}`. These exact characters are hashed. */
export function eventBody(row: Omit<EventRow, "hash">): string {
  const fields = JSON.stringify({
    seq: row.seq,
    at: row.at,
    type: row.type,
    session: row.session ?? undefined,
    plan: row.plan ?? undefined,
    job: row.job ?? undefined,
    guard_name: row.guard_name ?? undefined,
    result: row.result ?? undefined,
    reason: row.reason ?? undefined,
  });
  return `${fields.slice(0, -1)},"context":${row.context}`;
}

export const chainHash = (previous: string, body: string): string => sha256(previous + body);

export const eventJson = (row: EventRow, body: string = eventBody(row)): string =>
  `${body},"hash":"${row.hash}"}`;

/** A prune records this event first. Its `anchor` names the last event that may be removed. */
export const PRUNED = "audit.pruned";

/** The last event that a prune has removed. */
export const readAnchor = (db: Db): Head => db.prepare<[], Head>("SELECT * FROM log_anchor").get() ?? GENESIS;

export const prunedError = (through: number): RequestError =>
  new RequestError("conflict", `These events were pruned up to ${through}. Ask for those after ${through}.`);

const BATCH_ROWS = 1000;

/**
 * Every event after `seq`, in batches, letting other work run between them. That work may be a prune,
 * so each batch comes with the anchor as it was when the batch was read.
 */
export async function* allEvents(
  db: Db,
  after = Number.MIN_SAFE_INTEGER,
): AsyncGenerator<{ anchor: Head; rows: EventRow[] }> {
  const next = db.prepare<[number], EventRow>(
    `SELECT * FROM events WHERE seq > ? ORDER BY seq LIMIT ${BATCH_ROWS}`,
  );
  const read = db.transaction(() => ({ anchor: readAnchor(db), rows: next.all(after) }));
  for (;;) {
    const batch = read();
    yield batch;
    if (batch.rows.length < BATCH_ROWS) return;
    after = batch.rows.at(-1)?.seq ?? after;
    await nextTurn();
  }
}

/** What is wrong with a row that should follow `head`, if anything is. */
export function flawOf(row: EventRow, head: Head): string | undefined {
  const seq = head.seq + 1;
  if (row.seq !== seq) return `event ${seq} is missing`;
  return row.hash === chainHash(head.hash, eventBody(row)) ? undefined : `event ${seq} was changed or moved`;
}

export type Verification = {
  ok: boolean;
  events: number;
  head: Head;
  pruned?: { through: number; at: string };
  problem?: { seq: number; message: string };
};

/**
 * Recomputes every hash. With a head saved earlier, or the one that a running daemon has `written`, it
 * also detects a cut tail and a rewritten chain.
 */
export async function verifyChain(db: Db, savedHash?: string, written = GENESIS): Promise<Verification> {
  let start = GENESIS;
  let head = GENESIS;
  let pruned: Verification["pruned"];
  let sawSaved = savedHash === undefined || savedHash === GENESIS.hash;
  const found = () => ({ events: head.seq - start.seq, head, pruned });
  const broken = (message: string, seq = head.seq + 1) => ({
    ok: false,
    ...found(),
    problem: { seq, message },
  });

  for await (const { anchor, rows } of allEvents(db)) {
    if (anchor.seq > head.seq) start = head = anchor;
    sawSaved ||= head.hash === savedHash;
    for (const row of rows) {
      const flaw = flawOf(row, head);
      if (flaw) return broken(flaw);
      if (row.seq === written.seq && row.hash !== written.hash)
        return broken(`the log was rewritten at or before event ${row.seq}`);
      head = { seq: row.seq, hash: row.hash };
      sawSaved ||= row.hash === savedHash;
      if (row.type === PRUNED && start.seq > 0 && JSON.parse(row.context).anchor.seq >= start.seq)
        pruned = { through: start.seq, at: row.at };
    }
  }
  if (start.seq > 0 && !pruned) {
    const message = `the events up to ${start.seq} are missing, and the log records no such prune`;
    return { ...broken(message, 1), events: 0, head: GENESIS };
  }
  if (head.seq < written.seq) return broken(`event ${head.seq + 1} is missing`);
  if (!sawSaved) {
    const excuse = pruned ? `, unless that head is older than event ${start.seq} and was pruned` : "";
    return broken(`the saved head is not in the log: it was cut or rewritten${excuse}`);
  }
  return { ok: true, ...found() };
}
