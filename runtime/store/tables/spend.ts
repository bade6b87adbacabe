import type { Statement } from "better-sqlite3";
import type { Micros } from "../../base/money.ts";
import { localTimeText } from "../../base/time.ts";
import type { Committer } from "../engine/committer.ts";
import { RowCache } from "../engine/row-cache.ts";
import { matching, storableKey } from "../engine/sql.ts";

interface SpendRow {
  day: string;
  plan: string;
  item: string;
  session: string;
  micros: Micros;
  charges: number;
}

/** The plus keeps SQLite from reading every day through the index of sessions, only to group by them. */
const GROUPS = { session: "+session", plan: "plan", tool: "item", day: "day" } as const;
type SpendGroup = keyof typeof GROUPS;

export interface SpendQuery {
  by: SpendGroup;
  since?: string | undefined;
  limit: number;
}

/** The local calendar day, as YYYY-MM-DD, and its bounds. */
function dayAround(now_ms: number): { day: string; start_ms: number; end_ms: number } {
  const now = new Date(now_ms);
  const midnight = (days: number): number =>
    +new Date(now.getFullYear(), now.getMonth(), now.getDate() + days);
  const day = localTimeText(now).slice(0, 10);
  return { day, start_ms: midnight(0), end_ms: midnight(1) };
}

/** The fields from `total` on cover all groups, also those beyond the limit. */
export interface SpendTotals {
  key: string;
  micros: Micros;
  charges: number;
  total: Micros;
  all_charges: number;
  entries: number;
}

/** What was spent, by day, plan and tool. */
export class SpendTable {
  readonly #committer: Committer;
  readonly #rows: RowCache<SpendRow>;
  readonly #days: RowCache<{ micros: Micros }>;
  readonly #row: Statement<[string, string, string], SpendRow>;
  readonly #daySum: Statement<[string], { micros: Micros }>;
  readonly #recorded: Statement<[string, string], string>;
  readonly #noteRecorded: Statement;
  #today = dayAround(Date.now());

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#row = db.prepare("SELECT * FROM spend WHERE day = ? AND plan = ? AND item = ?");
    this.#daySum = db.prepare("SELECT total(micros) AS micros FROM spend WHERE day = ?");
    this.#recorded = db
      .prepare<[string, string], string>(
        "SELECT digest FROM recorded_costs WHERE session = ? AND idempotency_key = ?",
      )
      .pluck();
    this.#noteRecorded = db.prepare("INSERT INTO recorded_costs VALUES (?, ?, ?)");
    const put = db.prepare(`
      INSERT INTO spend VALUES (?, ?, ?, ?, ?, ?)
      ON CONFLICT DO UPDATE SET micros = excluded.micros, charges = excluded.charges`);
    this.#rows = new RowCache(committer, (it) =>
      put.run(it.day, it.plan, it.item, it.session, it.micros, it.charges),
    );
    // A day's total is the sum of its rows, so it has nothing of its own to write.
    this.#days = new RowCache(committer, () => {});
  }

  today(): Micros {
    return this.#spentOn(this.#day());
  }

  todayOf(session: string): Micros {
    return this.report({ session }, { by: "session", since: this.#day(), limit: 1 })[0]?.total ?? 0;
  }

  add({ id: plan, session }: { id: string; session: string }, item: string, micros: Micros): void {
    const day = this.#day();
    const key = `${day} ${plan} ${item}`;
    const row = this.#rows.get(key, () => this.#row.get(day, plan, item));
    this.#days.put(day, { micros: this.#spentOn(day) + micros });
    this.#rows.put(key, {
      day,
      plan,
      item,
      session,
      micros: (row?.micros ?? 0) + micros,
      charges: (row?.charges ?? 0) + 1,
    });
  }

  /** The digest of the `cost.record` that used this key, if one did. */
  findRecorded(session: string, key: string): string | undefined {
    return this.#recorded.get(session, storableKey(key));
  }

  noteRecorded(session: string, key: string, digest: string): void {
    this.#committer.write(this.#noteRecorded, session, storableKey(key), digest);
  }

  /** Days come latest first; all else, dearest first. */
  report(filters: { session?: string; plan?: string }, { by, since = "", limit }: SpendQuery): SpendTotals[] {
    return this.#committer.db
      .prepare<unknown[], SpendTotals>(`
        SELECT ${GROUPS[by]} AS key, total(micros) AS micros, sum(charges) AS charges, total(total(micros)) OVER () AS total,
          total(sum(charges)) OVER () AS all_charges, count(*) OVER () AS entries
        FROM spend WHERE day >= @since${matching(filters)}
        GROUP BY key ORDER BY ${by === "day" ? 1 : 2} DESC, key LIMIT @limit`)
      .all({ ...filters, since, limit });
  }

  #spentOn(day: string): Micros {
    return this.#days.get(day, () => this.#daySum.get(day))?.micros ?? 0;
  }

  #day(): string {
    const now_ms = Date.now();
    if (now_ms >= this.#today.end_ms || now_ms < this.#today.start_ms) this.#today = dayAround(now_ms);
    return this.#today.day;
  }
}
