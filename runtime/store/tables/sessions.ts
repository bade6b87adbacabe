import type { Statement } from "better-sqlite3";
import type { Micros } from "../../base/money.ts";
import type { Committer } from "../engine/committer.ts";
import { RowCache } from "../engine/row-cache.ts";
import { insertInto, newestFirst, type Page, type PageQuery, updateOf } from "../engine/sql.ts";
import type { EndState } from "./job.ts";

export interface Session extends Readonly<Record<EndState, number>> {
  readonly id: string;
  readonly token_hash: string;
  readonly name: string | null;
  readonly state: "active" | "revoked";
  readonly profile: string | null;
  /** JSON */
  readonly allowed_profiles: string;
  /** JSON */
  readonly allowed_hosts: string;
  readonly workspace: string | null;
  /** Only if that path leads through a link. */
  readonly workspace_as_named: string | null;
  readonly max_cost: Micros | null;
  readonly spent: Micros;
  readonly failure_streak: number;
  readonly breaker_open: 0 | 1;
  readonly first_seq: number;
  readonly created_ms: number;
}

export const hostsOfSession = ({ allowed_hosts }: Session): string[] => JSON.parse(allowed_hosts);

export type SessionTotals = Record<EndState | "spent" | "active" | "stopped", number>;

const FRESH = {
  state: "active",
  spent: 0,
  failure_streak: 0,
  breaker_open: 0,
  succeeded: 0,
  failed: 0,
  denied: 0,
  cancelled: 0,
  unknown: 0,
} as const;

/** The columns that `update` can change. */
const CHANGING = ["max_cost", "allowed_hosts", ...(Object.keys(FRESH) as (keyof typeof FRESH)[])] as const;

export class SessionTable {
  readonly #committer: Committer;
  readonly #cache: RowCache<Session>;
  readonly #insert: Statement;
  readonly #byId: Statement<[string], Session>;
  readonly #byToken: Statement<[string], Session>;
  readonly #totals: Statement<[], SessionTotals>;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#insert = insertInto(db, "sessions");
    this.#byId = db.prepare("SELECT * FROM sessions WHERE id = ?");
    this.#byToken = db.prepare("SELECT * FROM sessions WHERE token_hash = ?");
    this.#totals = db.prepare(`
      SELECT total(state = 'active') AS active, total(state = 'active' AND breaker_open) AS stopped,
        total(spent) AS spent, total(succeeded) AS succeeded, total(failed) AS failed, total(denied) AS denied,
        total(cancelled) AS cancelled, total(unknown) AS unknown
      FROM sessions`);
    const update = updateOf(db, "sessions", CHANGING);
    this.#cache = new RowCache(committer, (row) => update.run(row));
  }

  insert(given: Omit<Session, keyof typeof FRESH | "created_ms">): Session {
    const session = { ...given, ...FRESH, created_ms: Date.now() };
    this.#committer.write(this.#insert, session);
    return this.#cache.put(session.id, session);
  }

  find(id: string): Session | undefined {
    return this.#cache.get(id, () => this.#byId.get(id));
  }

  get(id: string): Session {
    const session = this.find(id);
    if (!session) throw new Error(`session ${id} is missing from the store`);
    return session;
  }

  findByToken(token_hash: string): Session | undefined {
    return this.#byToken.get(token_hash);
  }

  update(id: string, changes: Partial<Pick<Session, (typeof CHANGING)[number]>>): Session {
    return this.#cache.put(id, { ...this.get(id), ...changes });
  }

  list(query: PageQuery): Page<Session> {
    return newestFirst(this.#committer.db, { table: "sessions", filters: {} }, query);
  }

  totals(): SessionTotals {
    return this.#totals.get() as SessionTotals;
  }
}
