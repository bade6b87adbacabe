import type { Statement } from "better-sqlite3";
import type { Micros } from "../../base/money.ts";
import type { ProfileSource } from "../../config/tiers.ts";
import type { Phase } from "../../policy/facts.ts";
import type { PlanView } from "../../protocol/shapes.ts";
import type { Subject } from "../audit/audit-log.ts";
import type { Committer } from "../engine/committer.ts";
import { RowCache } from "../engine/row-cache.ts";
import { changeWriter, insertInto, newestFirst, type Page, type PageQuery } from "../engine/sql.ts";

export type PlanState = PlanView["state"];

export interface Plan {
  readonly id: string;
  readonly session: string;
  readonly state: PlanState;
  readonly phase: Phase;
  readonly policy: string;
  readonly profile_source: ProfileSource;
  readonly action: string | null;
  /** JSON. Stored apart from the policy, so that `plan.import` cannot loosen them. */
  readonly action_guardrails: string;
  readonly workspace: string | null;
  readonly project: string;
  readonly spent: Micros;
  readonly steps: number;
  readonly has_failed_calls: 0 | 1;
  /** Counts the changes to the stage. */
  readonly revision: number;
  readonly changed_files: number;
  readonly created_ms: number;
  /** For a plan that follows another: when the first plan of that series began. */
  readonly work_began_ms: number | null;
  readonly ended_ms: number | null;
}

type PlanFilters = { id?: string; session?: string; state?: PlanState; project?: string };

export const subjectOfPlan = ({ session, id }: Plan): Subject => ({ session, plan: id });

/** The columns that `update` can change. */
const CHANGING = [
  "state",
  "phase",
  "policy",
  "spent",
  "steps",
  "has_failed_calls",
  "revision",
  "changed_files",
  "ended_ms",
] as const;

export class PlanTable {
  readonly #committer: Committer;
  readonly #cache: RowCache<Plan>;
  readonly #insert: Statement;
  readonly #byId: Statement<[string], Plan>;
  readonly #liveIds: Statement<[string], string>;
  readonly #newestLive: Statement<[string], string>;
  readonly #liveOfSession: Statement<[string], number>;
  readonly #live: Statement<[], number>;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#insert = insertInto(db, "plans");
    this.#byId = db.prepare("SELECT * FROM plans WHERE id = ?");
    const live = "FROM plans WHERE ended_ms IS NULL";
    this.#liveIds = db.prepare<[string], string>(`SELECT id ${live} AND session = ?`).pluck();
    this.#newestLive = db
      .prepare<[string], string>(`SELECT id ${live} AND session = ? ORDER BY rowid DESC`)
      .pluck();
    this.#liveOfSession = db.prepare<[string], number>(`SELECT count(*) ${live} AND session = ?`).pluck();
    this.#live = db.prepare<[], number>(`SELECT count(*) ${live}`).pluck();
    this.#cache = new RowCache(committer, changeWriter<Plan>(db, "plans", CHANGING));
  }

  insert(plan: Plan): Plan {
    this.#committer.write(this.#insert, plan);
    return this.#cache.put(plan.id, plan);
  }

  find(id: string): Plan | undefined {
    return this.#cache.get(id, () => this.#byId.get(id));
  }

  get(id: string): Plan {
    const plan = this.find(id);
    if (!plan) throw new Error(`plan ${id} is missing from the store`);
    return plan;
  }

  update(id: string, changes: Partial<Pick<Plan, (typeof CHANGING)[number]>>): Plan {
    return this.#cache.put(id, { ...this.get(id), ...changes });
  }

  liveOf(session: string): Plan[] {
    const plans = this.#liveIds.all(session).map((id) => this.get(id));
    return plans.filter((plan) => plan.ended_ms === null);
  }

  newestLiveOf(session: string): Plan | undefined {
    return this.find(this.#newestLive.get(session) ?? "");
  }

  countLive(session?: string): number {
    return (session === undefined ? this.#live.get() : this.#liveOfSession.get(session)) ?? 0;
  }

  /** With `among`: only the plans with those ids. */
  list(filters: PlanFilters, query: PageQuery, among?: string[]): Page<Plan> {
    return newestFirst(this.#committer.db, { table: "plans", filters, among }, query);
  }
}
