import type { Statement } from "better-sqlite3";
import type { EventType } from "../../protocol/events.ts";
import type { EventRow } from "../audit/chain.ts";
import type { Committer } from "../engine/committer.ts";

type Reader = "activity" | "webhook" | "traces";

/** How far the report's sums, the webhook and the exporter of traces have read the audit log. They read it later, so that no call waits for them. */
export class ReaderTable {
  readonly #committer: Committer;
  readonly #position: Statement<[Reader], number>;
  readonly #move: Statement;
  readonly #forget: Statement;
  readonly #ofTypes: Statement<[number, number, string, number], EventRow>;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#position = db.prepare<[Reader], number>("SELECT seq FROM readers WHERE name = ?").pluck();
    this.#move = db.prepare("REPLACE INTO readers VALUES (?, ?)");
    this.#forget = db.prepare("DELETE FROM readers WHERE name = ?");
    this.#ofTypes = db.prepare(`
      SELECT * FROM events WHERE seq > ? AND seq <= ? AND type IN (SELECT value FROM json_each(?))
      ORDER BY seq LIMIT ?`);
  }

  position(reader: Reader): number | undefined {
    return this.#position.get(reader);
  }

  /** Where a reader goes on. One that was off starts at `head`, and is not given older events. */
  async resume(reader: Reader, head: number, isOn: boolean): Promise<number> {
    const stored = this.position(reader);
    const start = Math.min(stored ?? Infinity, head);
    if (isOn && stored !== start) await this.#committer.commit(() => this.move(reader, start));
    if (!isOn && stored !== undefined) await this.#committer.commit(() => this.forget(reader));
    return start;
  }

  move(reader: Reader, seq: number): void {
    this.#committer.write(this.#move, reader, seq);
  }

  forget(reader: Reader): void {
    this.#committer.write(this.#forget, reader);
  }

  eventsOfTypes(types: readonly EventType[], after: number, through: number, limit: number): EventRow[] {
    return this.#ofTypes.all(after, through, JSON.stringify(types), limit);
  }
}
