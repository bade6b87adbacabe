import type { Statement } from "better-sqlite3";
import type { Micros } from "../../base/money.ts";
import type { ApprovalView } from "../../protocol/shapes.ts";
import type { Committer } from "../engine/committer.ts";
import { insertInto, matching, type Page, type PageQuery, takePage } from "../engine/sql.ts";

export type ApprovalState = ApprovalView["state"];

export interface Approval {
  readonly id: string;
  readonly kind: ApprovalView["kind"];
  readonly session: string;
  readonly plan: string;
  readonly job: string | null;
  readonly tool: string;
  readonly covers: string;
  readonly cost: Micros;
  /** JSON */
  readonly grounds: string;
  readonly state: ApprovalState;
  readonly reason: string | null;
  readonly created_ms: number;
  readonly expires_ms: number | null;
  readonly decided_ms: number | null;
  /** JSON */
  readonly input: string;
}

/** An approval without its input, which may be large. */
export type ApprovalSummary = Omit<Approval, "input">;

const SUMMARY =
  "id, kind, session, plan, job, tool, covers, cost, grounds, state, reason, created_ms, expires_ms, decided_ms";
const PENDING = "FROM approvals INDEXED BY pending_approvals WHERE state = 'pending'";
const OF_HOSTS = "FROM approvals INDEXED BY host_approvals WHERE kind = 'host' AND session = ?";

export class ApprovalTable {
  readonly #committer: Committer;
  readonly #insert: Statement;
  readonly #decide: Statement;
  readonly #byId: Statement<[string], Approval>;
  readonly #operation: Statement<[string, string], Approval>;
  readonly #pendingHosts: Statement<[string], Approval>;
  readonly #allPending: Statement<[], ApprovalSummary>;
  readonly #deniedHost: Statement<[string, string], Approval>;
  readonly #due: Statement<[number], string>;
  readonly #count: Statement<[{ session: string | null }], number>;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#insert = insertInto(db, "approvals");
    this.#decide = db.prepare("UPDATE approvals SET state = ?, reason = ?, decided_ms = ? WHERE id = ?");
    this.#byId = db.prepare("SELECT * FROM approvals WHERE id = ?");
    this.#operation = db.prepare(`SELECT * ${PENDING} AND plan = ? AND kind = ?`);
    this.#pendingHosts = db.prepare(`SELECT * ${OF_HOSTS} AND state = 'pending'`);
    this.#allPending = db.prepare(`SELECT ${SUMMARY} ${PENDING} ORDER BY rowid`);
    this.#deniedHost = db.prepare(`SELECT * ${OF_HOSTS} AND state = 'denied' AND covers = ?`);
    this.#due = db.prepare<[number], string>(`SELECT id ${PENDING} AND expires_ms <= ?`).pluck();
    this.#count = db
      .prepare<[{ session: string | null }], number>(
        `SELECT count(*) ${PENDING} AND session = ifnull(@session, session)`,
      )
      .pluck();
  }

  insert(approval: Approval): Approval {
    this.#committer.write(this.#insert, approval);
    return approval;
  }

  find(id: string): Approval | undefined {
    return this.#byId.get(id);
  }

  decide(id: string, state: ApprovalState, reason: string | null): void {
    this.#committer.write(this.#decide, state, reason, Date.now(), id);
  }

  /** A plan has at most one pending apply, and one pending rollback. */
  pendingOperation(plan: string, kind: "apply" | "rollback"): Approval | undefined {
    return this.#operation.get(plan, kind);
  }

  pendingHosts(session: string): Approval[] {
    return this.#pendingHosts.all(session);
  }

  /** Oldest first. */
  allPending(): ApprovalSummary[] {
    return this.#allPending.all();
  }

  deniedHost(session: string, host: string): Approval | undefined {
    return this.#deniedHost.get(session, host);
  }

  dueToExpire(now_ms: number): string[] {
    return this.#due.all(now_ms);
  }

  countPending(session?: string): number {
    return this.#count.get({ session: session ?? null }) ?? 0;
  }

  /** Oldest first. */
  pending(filters: { session?: string; plan?: string }, { cursor = 0, limit }: PageQuery): Page<Approval> {
    const statement = this.#committer.db.prepare<unknown[], Approval & { cursor: number }>(`
      SELECT rowid AS cursor, * FROM approvals
      WHERE rowid IN (SELECT rowid ${PENDING} AND rowid > @cursor${matching(filters)}) ORDER BY rowid`);
    return takePage(statement.iterate({ ...filters, cursor }), limit, (row) => row.input.length);
  }
}
