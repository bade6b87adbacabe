import type { Statement } from "better-sqlite3";
import type { Micros } from "../../base/money.ts";
import type { SessionMaker } from "../../protocol/session-view.ts";
import type { Committer } from "../engine/committer.ts";
import { RowCache } from "../engine/row-cache.ts";
import { changeWriter, insertInto, newestFirst, type Page, type PageQuery, updateOf } from "../engine/sql.ts";
import type { EndState } from "./job.ts";

export interface Session extends Readonly<Record<EndState, number>> {
  readonly id: string;
  readonly token_hash: string;
  readonly name: string | null;
  readonly client: string | null;
  readonly made_by: SessionMaker | null;
  readonly state: "active" | "revoked";
  readonly paused: 0 | 1;
  /** It is revoked, or it was made for one command and has no open plan. */
  readonly has_ended: 0 | 1;
  /** It is revoked, and `toolward mcp` may not make its client another. */
  readonly locked_out: 0 | 1;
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
  /** This and the next are parts of `spent`. The rest went to tools. */
  readonly spent_on_models: Micros;
  readonly spent_elsewhere: Micros;
  /** This and the next tell of the last call that a cap refused, until a call that costs money is admitted. */
  readonly refused_plan: string | null;
  readonly refused_micros: Micros;
  readonly failure_streak: number;
  readonly breaker_open: 0 | 1;
  readonly first_seq: number;
  readonly created_ms: number;
  readonly last_job_ms: number | null;
}

export const hostsOfSession = ({ allowed_hosts }: Session): string[] => JSON.parse(allowed_hosts);

export type SessionTotals = Record<EndState | "spent" | "active" | "stopped", number>;

const FRESH = {
  state: "active",
  paused: 0,
  locked_out: 0,
  spent: 0,
  spent_on_models: 0,
  spent_elsewhere: 0,
  refused_plan: null,
  refused_micros: 0,
  failure_streak: 0,
  breaker_open: 0,
  succeeded: 0,
  failed: 0,
  denied: 0,
  cancelled: 0,
  unknown: 0,
  last_job_ms: null,
} as const;

/** The columns that `update` can change. */
const CHANGING = ["max_cost", "allowed_hosts", ...(Object.keys(FRESH) as (keyof typeof FRESH)[])] as const;
/** Sessions are looked up by these, so a change is written at once, where the rest of its commit finds it. */
const INDEXED = ["name", "client", "has_ended"] as const;

function addTo(totals: SessionTotals, session: Session, sign: 1 | -1): void {
  totals.spent += sign * session.spent;
  totals.succeeded += sign * session.succeeded;
  totals.failed += sign * session.failed;
  totals.denied += sign * session.denied;
  totals.cancelled += sign * session.cancelled;
  totals.unknown += sign * session.unknown;
  if (session.state === "revoked") return;
  totals.active += sign;
  totals.stopped += sign * session.breaker_open;
}

export class SessionTable {
  readonly #committer: Committer;
  readonly #cache: RowCache<Session>;
  readonly #insert: Statement;
  readonly #updateIndexed: Statement;
  readonly #byId: Statement<[string], Session>;
  readonly #byToken: Statement<[string], Session>;
  readonly #rowOf: Statement<[string], number>;
  readonly #chargedOrStopped: Statement<[], string>;
  readonly #counts: Statement<[], { all: number; not_ended: number }>;
  readonly #sum: Statement<[], SessionTotals>;
  /** Summed when they are first asked for, and then kept up to date. */
  #totals: SessionTotals | undefined;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#insert = insertInto(db, "sessions");
    this.#updateIndexed = updateOf(db, "sessions", INDEXED);
    this.#byId = db.prepare("SELECT * FROM sessions WHERE id = ?");
    this.#byToken = db.prepare("SELECT * FROM sessions WHERE token_hash = ?");
    this.#rowOf = db.prepare<[string], number>("SELECT rowid FROM sessions WHERE id = ?").pluck();
    this.#chargedOrStopped = db
      .prepare<[], string>(`
        SELECT id FROM sessions WHERE id IN (SELECT session FROM plans WHERE ended_ms IS NULL)
          AND (spent > 0 OR breaker_open OR refused_plan NOT NULL)`)
      .pluck();
    // No session is ever deleted, so the last row's number is their count.
    this.#counts = db.prepare(`
      SELECT (SELECT ifnull(max(rowid), 0) FROM sessions) AS "all",
        (SELECT count(*) FROM sessions WHERE has_ended = 0) AS not_ended`);
    this.#sum = db.prepare(`
      SELECT total(state = 'active') AS active, total(state = 'active' AND breaker_open) AS stopped,
        total(spent) AS spent, total(succeeded) AS succeeded, total(failed) AS failed, total(denied) AS denied,
        total(cancelled) AS cancelled, total(unknown) AS unknown
      FROM sessions`);
    this.#cache = new RowCache(committer, changeWriter<Session>(db, "sessions", CHANGING));
  }

  insert(given: Omit<Session, keyof typeof FRESH | "has_ended" | "created_ms">): Session {
    const session: Session = { ...given, ...FRESH, has_ended: 0, created_ms: Date.now() };
    this.#committer.write(this.#insert, session);
    return this.#put(undefined, session);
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
    const before = this.get(id);
    return this.#put(before, { ...before, ...changes });
  }

  updateIndexed(id: string, changes: Partial<Pick<Session, (typeof INDEXED)[number]>>): Session {
    const before = this.get(id);
    const after = { ...before, ...changes };
    this.#committer.write(this.#updateIndexed, after);
    return this.#put(before, after);
  }

  list(query: PageQuery, filters: Partial<Pick<Session, (typeof INDEXED)[number]>> = {}): Page<Session> {
    return newestFirst(this.#committer.db, { table: "sessions", filters }, query);
  }

  /** Those with an open plan that have spent something, or that a cap or the breaker has stopped. */
  chargedOrStopped(): Session[] {
    return this.#chargedOrStopped.all().map((id) => this.get(id));
  }

  /** The session's place in `list`. */
  cursorOf(id: string): number {
    return this.#rowOf.get(id) as number;
  }

  counts(): { all: number; not_ended: number } {
    return this.#counts.get() as { all: number; not_ended: number };
  }

  /** Not for use inside a commit, whose changes the first sum would miss. */
  totals(): Readonly<SessionTotals> {
    this.#totals ??= this.#sum.get() as SessionTotals;
    return this.#totals;
  }

  #put(before: Session | undefined, after: Session): Session {
    if (this.#totals) {
      this.#committer.onRollback(this.#forgetTotals);
      if (before) addTo(this.#totals, before, -1);
      addTo(this.#totals, after, 1);
    }
    return this.#cache.put(after.id, after);
  }

  readonly #forgetTotals = (): void => {
    this.#totals = undefined;
  };
}
