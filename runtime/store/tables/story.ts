// What a plan's story is read from: some of its events, and a summary of each revision of its stage.
import type { Statement } from "better-sqlite3";
import { STORY_EVENTS } from "../../protocol/story.ts";
import { EVENT_BLOCK_SEQS } from "../audit/audit-log.ts";
import type { EventRow } from "../audit/chain.ts";
import { BlockIndex, type Order, type Range } from "../engine/block-index.ts";
import type { Committer } from "../engine/committer.ts";
import { insertInto, sqlList } from "../engine/sql.ts";

/** `agent`: a wrapped client wrote it, after `job` had let it. `transfer`: an apply or an undo gave the stage new bases. */
export type RevisionCause = "job" | "agent" | "background" | "merge" | "rollback" | "transfer";

export interface RevisionSummary {
  readonly plan: string;
  /** The event that follows the revision, and tells of it. */
  readonly seq: number;
  readonly revision: number;
  readonly cause: RevisionCause;
  readonly job: string | null;
  /** An earlier revision at which the plan saw the same files. */
  readonly same_as: number | null;
  readonly file_count: number;
  /** JSON: the first few, as `[path, change, files]`. `files` is 0 unless the path is an ignored folder's. */
  readonly files: string;
}

export interface Repeat {
  revision: number;
  same_as: number;
}

type Place = Pick<RevisionSummary, "plan" | "seq" | "revision">;

const ROWS_AT_ONCE = 16;
const LAST = Number.MAX_SAFE_INTEGER;

export class StoryTable {
  readonly #committer: Committer;
  readonly #eventBlocks: BlockIndex;
  readonly #events: Record<Order, Statement<[{ plan: string } & Range], EventRow>>;
  readonly #summaries: Record<Order, Statement<[Place], RevisionSummary>>;
  readonly #insert: Statement;
  readonly #repeats: Statement<[string], Repeat>;

  constructor(committer: Committer) {
    const { db } = committer;
    const events = (order: Order): string => `
      SELECT * FROM events WHERE seq > @after AND seq <= @through AND plan = @plan AND type IN (${sqlList(STORY_EVENTS)})
      ORDER BY seq ${order} LIMIT ${ROWS_AT_ONCE}`;
    const summaries = (order: Order): string => `
      SELECT * FROM revision_summaries WHERE plan = @plan AND (seq, revision) ${order === "ASC" ? ">" : "<"} (@seq, @revision)
      ORDER BY seq ${order}, revision ${order} LIMIT 1`;
    this.#committer = committer;
    this.#eventBlocks = new BlockIndex(committer, "event_blocks", EVENT_BLOCK_SEQS);
    this.#events = { ASC: db.prepare(events("ASC")), DESC: db.prepare(events("DESC")) };
    this.#summaries = { ASC: db.prepare(summaries("ASC")), DESC: db.prepare(summaries("DESC")) };
    this.#insert = insertInto(db, "revision_summaries");
    this.#repeats = db.prepare(`
      SELECT revision, same_as FROM revision_summaries INDEXED BY repeated_revisions
      WHERE plan = ? AND same_as IS NOT NULL ORDER BY revision DESC`);
  }

  addSummary(summary: RevisionSummary): void {
    this.#committer.write(this.#insert, summary);
  }

  /** The plan's events that are rows of its story, a few at a time. The caller may pause between the lists. */
  *events(plan: string, range: Range, order: Order): Generator<EventRow[]> {
    for (const block of this.#eventBlocks.within(plan, range, order)) {
      for (let rest: Range | undefined = block; rest; ) {
        const rows: EventRow[] = this.#events[order].all({ plan, ...rest });
        const seq = rows[ROWS_AT_ONCE - 1]?.seq;
        rest =
          seq === undefined
            ? undefined
            : { ...rest, ...(order === "ASC" ? { after: seq } : { through: seq - 1 }) };
        yield rows;
      }
    }
  }

  /** The summaries up to an event, newest first. The caller may pause between them. */
  summariesThrough(plan: string, seq = LAST): Generator<RevisionSummary> {
    return this.#summariesFrom({ plan, seq, revision: LAST }, "DESC");
  }

  /** The summaries after an event, oldest first. */
  summariesAfter(plan: string, seq: number): Generator<RevisionSummary> {
    return this.#summariesFrom({ plan, seq, revision: LAST }, "ASC");
  }

  /** The revisions at which the plan saw the same files as at an earlier one, newest first. */
  repeats(plan: string): Repeat[] {
    return this.#repeats.all(plan);
  }

  *#summariesFrom(start: Place, order: Order): Generator<RevisionSummary> {
    const next = this.#summaries[order];
    for (let row = next.get(start); row; row = next.get(row)) yield row;
  }
}
