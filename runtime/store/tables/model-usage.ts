import type { Statement } from "better-sqlite3";
import type { Micros } from "../../base/money.ts";
import { localTimeText, startOfMinute } from "../../base/time.ts";
import type { Tokens } from "../../protocol/costs.ts";
import type { Committer } from "../engine/committer.ts";
import { matching } from "../engine/sql.ts";

/** One request to a model. */
export interface ModelUse {
  model: string;
  /** Undefined if the provider reported none, so that the request was charged its hold. */
  tokens: Tokens | undefined;
  micros: Micros;
}

export interface ModelTotals extends Tokens {
  model: string;
  requests: number;
  unmetered: number;
  micros: Micros;
  /** These three cover all models, also those beyond the limit. */
  total: Micros;
  all_charges: number;
  entries: number;
}

const NO_TOKENS: Tokens = { input: 0, output: 0, cache_read: 0, cache_write: 0 };
const SUMMED = ["requests", "unmetered", "micros", ...Object.keys(NO_TOKENS)];

function addTo(table: string, keys: string[]): string {
  const columns = [...keys, ...SUMMED];
  return `INSERT INTO ${table} (${columns}) VALUES (${columns.map((name) => `@${name}`)})
    ON CONFLICT DO UPDATE SET ${SUMMED.map((name) => `${name} = ${name} + excluded.${name}`)}`;
}

/** Tokens and money by model. The money is in the table of spend too, under the provider's tool. */
export class ModelUsageTable {
  readonly #committer: Committer;
  readonly #adds: Statement[];

  constructor(committer: Committer) {
    this.#committer = committer;
    this.#adds = [
      addTo("model_usage", ["day", "plan", "model", "session"]),
      addTo("model_activity", ["minute_ms", "model"]),
    ].map((sql) => committer.db.prepare(sql));
  }

  add({ id: plan, session }: { id: string; session: string }, { model, tokens, micros }: ModelUse): void {
    const now = new Date();
    const row = {
      day: localTimeText(now).slice(0, 10),
      minute_ms: startOfMinute(+now),
      plan,
      session,
      model: model.toWellFormed(),
      requests: 1,
      unmetered: tokens ? 0 : 1,
      micros,
      ...(tokens ?? NO_TOKENS),
    };
    for (const add of this.#adds) this.#committer.write(add, row);
  }

  /** `since` is a local day. */
  fromDay(filters: { session?: string; plan?: string }, since: string, limit: number): ModelTotals[] {
    return this.#sum(`model_usage WHERE day >= @since${matching(filters)}`, { ...filters, since, limit });
  }

  fromMinute(since_ms: number, limit: number): ModelTotals[] {
    return this.#sum("model_activity WHERE minute_ms >= @since_ms", { since_ms, limit });
  }

  /** Dearest first. */
  #sum(rows: string, values: object): ModelTotals[] {
    return this.#committer.db
      .prepare<unknown[], ModelTotals>(`
        SELECT model, ${SUMMED.map((name) => `total(${name}) AS ${name}`)}, total(total(micros)) OVER () AS total,
          total(total(requests)) OVER () AS all_charges, count(*) OVER () AS entries
        FROM ${rows} GROUP BY model ORDER BY micros DESC, model LIMIT @limit`)
      .all(values);
  }
}
