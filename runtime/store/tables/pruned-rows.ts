import type { Statement } from "better-sqlite3";
import { EVENTS } from "../../protocol/events.ts";
import { EVENT_BLOCK_SEQS } from "../audit/audit-log.ts";
import type { EventRow } from "../audit/chain.ts";
import type { Committer } from "../engine/committer.ts";
import { JOB_BLOCK_SEQS, seqOf } from "./jobs.ts";

const jobKey = (id: string) => ({ id, seq: seqOf(id) });

const SQL = {
  emptyKeyedCall: `UPDATE calls SET input = 'null'
    WHERE seq = @seq AND id = @id AND idempotency_key IS NOT NULL RETURNING session`,
  emptyOutcome: "UPDATE outcomes SET output = NULL WHERE seq = ?",
  dropCall: "DELETE FROM calls WHERE seq = @seq AND id = @id RETURNING plan",
  dropOutcome: "DELETE FROM outcomes WHERE seq = ?",
  dropAbridged: "DELETE FROM abridged_jobs WHERE seq = ?",
  dropJobBlock: `DELETE FROM job_blocks WHERE plan = @plan AND block = @block AND NOT EXISTS (
    SELECT 1 FROM calls WHERE seq >= @block * ${JOB_BLOCK_SEQS} AND seq < (@block + 1) * ${JOB_BLOCK_SEQS} AND plan = @plan)`,
  noteEmptied: "INSERT INTO emptied_jobs VALUES (?, ?)",
  dropEmptied: "DELETE FROM emptied_jobs WHERE session = ? RETURNING job LIMIT ?",
  dropCostKeys: "DELETE FROM recorded_costs WHERE session = ? LIMIT ?",
  dropApproval: "DELETE FROM approvals WHERE id = ?",
  dropSteps: "DELETE FROM steps WHERE plan = ?",
  dropWraps: "DELETE FROM wraps WHERE plan = ?",
  dropSummaries: "DELETE FROM revision_summaries WHERE plan = ?",
  dropEventBlocks: `DELETE FROM event_blocks WHERE plan = @plan AND (block + 1) * ${EVENT_BLOCK_SEQS} <= @seq + 1`,
  revokedWithKeys: `SELECT id FROM sessions WHERE state = 'revoked' AND (
    EXISTS (SELECT 1 FROM emptied_jobs WHERE session = id) OR EXISTS (SELECT 1 FROM recorded_costs WHERE session = id))`,
  livePlans: "SELECT id FROM plans WHERE ended_ms IS NULL",
};

/**
 * Removes the rows that go with a pruned event: those of the job, approval or plan that it ended.
 * Sessions, plans and the tables of sums stay, because totals are read from them.
 */
export class PrunedRows {
  readonly #sql: Record<keyof typeof SQL, Statement>;

  constructor({ db }: Committer) {
    const prepared = Object.entries(SQL).map(([name, sql]) => [name, db.prepare(sql)]);
    this.#sql = Object.fromEntries(prepared);
  }

  /** While its session `mayResend`, a job with an idempotency key loses only its input and output, so that a resend runs nothing. */
  removeWith(row: EventRow, mayResend: boolean): void {
    const { ends } = EVENTS[row.type];
    if (ends === "approval") this.#sql.dropApproval.run(JSON.parse(row.context).approval);
    if (ends === "plan")
      for (const drop of [this.#sql.dropSteps, this.#sql.dropWraps, this.#sql.dropSummaries])
        drop.run(row.plan);
    if (ends !== "job" || row.job === null) return;
    this.#sql.dropAbridged.run(seqOf(row.job));
    if (mayResend && this.#sql.emptyKeyedCall.get(jobKey(row.job))) {
      this.#sql.emptyOutcome.run(seqOf(row.job));
      this.#sql.noteEmptied.run(row.session, row.job);
    } else this.#dropJob(row.job);
  }

  /** Drops the index entries of a plan's events up to `seq`, once those are gone. */
  unindex(plan: string, seq: number): void {
    this.#sql.dropEventBlocks.run({ plan, seq });
  }

  revokedSessionsWithKeys(): string[] {
    return this.#sql.revokedWithKeys.pluck().all() as string[];
  }

  /** Removes up to `limit` of each kind of idempotency key. Returns whether there were any. */
  removeKeys(session: string, limit: number): boolean {
    const jobs = this.#sql.dropEmptied.pluck().all(session, limit) as string[];
    for (const job of jobs) this.#dropJob(job);
    return jobs.length + this.#sql.dropCostKeys.run(session, limit).changes > 0;
  }

  livePlans(): string[] {
    return this.#sql.livePlans.pluck().all() as string[];
  }

  #dropJob(id: string): void {
    const key = jobKey(id);
    const plan = this.#sql.dropCall.pluck().get(key);
    if (!plan) return;
    this.#sql.dropOutcome.run(key.seq);
    this.#sql.dropJobBlock.run({ plan, block: Math.floor(key.seq / JOB_BLOCK_SEQS) });
  }
}
