import type { Statement } from "better-sqlite3";
import type { FileChange } from "../../../sandbox/files/changes/changes.ts";
import type { Committer } from "../engine/committer.ts";

/**
 * The states in their order. The user's files may be half changed only in "applying" and "undoing". An "undone"
 * transfer is kept while its plan is open, for a rollback to a time before the undo.
 */
export type TransferState = "preparing" | "applying" | "applied" | "undoing" | "removing branches" | "undone";

export interface TransferRow {
  id: number;
  plan: string;
  state: TransferState;
  applied_ms: number;
  /** The stage's revision just after the apply. Null for an apply that ends its plan. */
  revision: number | null;
  undo_revision: number | null;
}

const ROW = "SELECT id, plan, state, applied_ms, revision, undo_revision FROM transfers";

const SQL = {
  add: "INSERT INTO transfers (plan, state, applied_ms, branches) VALUES (?, 'preparing', ?, ?)",
  addSteps: "INSERT INTO transfer_steps VALUES (?, ?, ?)",
  update: `UPDATE transfers SET state = @state, revision = coalesce(@revision, revision),
    undo_revision = coalesce(@undo_revision, undo_revision) WHERE id = @id`,
  drop: "DELETE FROM transfers WHERE id = ?",
  dropSteps: "DELETE FROM transfer_steps WHERE transfer = ? LIMIT 1",
  ofPlan: `${ROW} WHERE plan = ? ORDER BY id`,
  plans: "SELECT DISTINCT plan FROM transfers",
  dropped: "SELECT DISTINCT transfer FROM transfer_steps WHERE transfer NOT IN (SELECT id FROM transfers)",
  hasSteps: "SELECT 1 FROM transfer_steps WHERE transfer = ?",
  steps: "SELECT steps FROM transfer_steps WHERE transfer = ? AND part = ?",
  branches: "SELECT branches FROM transfers WHERE id = ?",
};

/** The applies of plans, each with what it does to the user's files. */
export class TransferTable {
  readonly #committer: Committer;
  readonly #sql: Record<keyof typeof SQL, Statement>;

  constructor(committer: Committer) {
    this.#committer = committer;
    this.#sql = Object.fromEntries(
      Object.entries(SQL).map(([name, sql]) => [name, committer.db.prepare(sql)]),
    ) as Record<keyof typeof SQL, Statement>;
  }

  /** Gives the new transfer's id. */
  add(plan: string, branches: object[]): number {
    this.#committer.write(this.#sql.add, plan, Date.now(), JSON.stringify(branches));
    return (this.of(plan).at(-1) as TransferRow).id;
  }

  /** Parts are numbered from 0. */
  addSteps(id: number, part: number, steps: FileChange[]): void {
    this.#committer.write(this.#sql.addSteps, id, part, JSON.stringify(steps));
  }

  update(id: number, state: TransferState, revisions?: { revision?: number; undo_revision?: number }): void {
    this.#committer.write(this.#sql.update, { id, state, revision: null, undo_revision: null, ...revisions });
  }

  /** Its steps stay, since they may be too many for one commit. */
  drop(id: number): void {
    this.#committer.write(this.#sql.drop, id);
  }

  /** The dropped transfers that still have steps. */
  dropped(): number[] {
    return this.#sql.dropped.pluck().all() as number[];
  }

  /** Returns whether any are left. */
  dropSomeSteps(id: number): boolean {
    this.#committer.write(this.#sql.dropSteps, id);
    return this.#sql.hasSteps.get(id) !== undefined;
  }

  /** Oldest first. */
  of(plan: string): TransferRow[] {
    return this.#sql.ofPlan.all(plan) as TransferRow[];
  }

  /** The plans that have any. */
  plans(): string[] {
    return this.#sql.plans.pluck().all() as string[];
  }

  /** They are read part by part, so the caller may pause between them. */
  *steps(id: number): Generator<FileChange> {
    for (let part = 0; ; part++) {
      const steps = this.#sql.steps.pluck().get(id, part) as string | undefined;
      if (steps === undefined) return;
      yield* JSON.parse(steps) as FileChange[];
    }
  }

  branches<Branch>(id: number): Branch[] {
    return JSON.parse((this.#sql.branches.pluck().get(id) as string | undefined) ?? "[]") as Branch[];
  }
}
