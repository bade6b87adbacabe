import type { Statement } from "better-sqlite3";
import type { Micros } from "../money.ts";
import type { Effect } from "../policy/facts.ts";
import type { JobView } from "../protocol/shapes.ts";
import { Appender } from "./appender.ts";
import { BlockIndex, type Range } from "./block-index.ts";
import type { Committer } from "./committer.ts";
import { JobCensus, MAY_BE_OPEN } from "./job-census.ts";
import { OpenJobs } from "./open-jobs.ts";
import { newestFirst, type Page, type PageQuery } from "./sql.ts";

export type JobState = JobView["state"];
export type EndState = Exclude<JobState, "queued" | "awaiting_approval" | "running">;

export interface Job {
  readonly id: string;
  readonly session: string;
  readonly plan: string;
  readonly tool: string;
  readonly digest: string;
  readonly step_label: string | null;
  readonly idempotency_key: string | null;
  readonly parent: string | null;
  readonly created_ms: number;
  readonly state: JobState;
  /** The step that the job was counted in, once it has been admitted. */
  readonly step: string | null;
  readonly tool_version: string | null;
  readonly effect: Effect | null;
  readonly idempotent: 0 | 1;
  readonly writes: 0 | 1;
  /** Attempts that have been counted against the step. One ahead of `attempts` while the job is queued. */
  readonly admissions: number;
  readonly attempts: number;
  readonly held: Micros;
  readonly cost: Micros;
  readonly approval: string | null;
  readonly cancel_reason: string | null;
  readonly not_before_ms: number;
  readonly ended_ms: number | null;
  /** The last three are JSON. */
  readonly error: string | null;
  readonly output: string | null;
  readonly input: string;
}

export type JobSummary = Omit<Job, "input" | "output">;

const FIXED = "id, session, plan, tool, digest, step_label, idempotency_key, parent, created_ms";
const ADMISSION =
  "step, tool_version, effect, idempotent, writes, admissions, attempts, approval, state, held";
/** A new job has none of these yet. */
const HISTORY = "cancel_reason, not_before_ms, cost, error";

const SUMMARY = `${FIXED}, ${ADMISSION}, ${HISTORY}, ended_ms`;
const WHOLE = `${SUMMARY}, input, output`;

// biome-ignore format: in the order of ADMISSION
const admissionOf = (job: Job): unknown[] => [
  job.step, job.tool_version, job.effect, job.idempotent, job.writes, job.admissions, job.attempts, job.approval,
  job.state, job.held,
];

const ID_PREFIX = "job_";
const IDS_PER_MS = 1024;
/** Part of the stored format. */
export const JOB_BLOCK_SEQS = 2048 * IDS_PER_MS;
export const seqOf = (id: string): number => Number.parseInt(id.slice(ID_PREFIX.length), 36);

export class JobTable {
  /** The jobs that have not ended, in memory. Always the same as the table. */
  readonly open = new OpenJobs();
  readonly #committer: Committer;
  readonly #byPlan: BlockIndex;
  readonly #census: JobCensus;
  readonly #calls: Appender;
  readonly #outcomes: Appender;
  readonly #update: Statement;
  readonly #byId: Statement<[number, string], Job>;
  readonly #byKey: Statement<[string, string], string>;
  /** Of the calls that are not in the table yet. */
  #newKeys = new Set<string | null>();
  #lastSeq: number;

  constructor(committer: Committer) {
    const { db } = committer;
    const changing = `${ADMISSION}, ${HISTORY}`;
    this.#committer = committer;
    this.#byPlan = new BlockIndex(committer, "job_blocks", JOB_BLOCK_SEQS);
    this.#census = new JobCensus(committer, () => this.open.where(() => true).map(({ id }) => seqOf(id)));
    this.#calls = new Appender(committer, "calls", `seq, ${FIXED}, input, ${ADMISSION}`);
    this.#outcomes = new Appender(committer, "outcomes", "seq, state, cost, ended_ms, error, output");
    committer.beforeEveryCommit(() => this.#flush());
    this.#update = db.prepare(
      `UPDATE calls SET (${changing}) = (${changing.replace(/\w+/g, "?")}) WHERE seq = ?`,
    );
    this.#byId = db.prepare(`SELECT ${WHOLE} FROM jobs WHERE rowid = ? AND id = ?`);
    this.#byKey = db
      .prepare<[string, string], string>("SELECT id FROM calls WHERE session = ? AND idempotency_key = ?")
      .pluck();
    this.#lastSeq = db.prepare<[], number>("SELECT max(seq) FROM calls").pluck().get() ?? 0;
    const open = `SELECT ${WHOLE} FROM jobs WHERE rowid IN (${MAY_BE_OPEN}) AND ended_ms IS NULL ORDER BY rowid`;
    for (const job of db.prepare<[], Job>(open).iterate()) this.open.replace(undefined, job);
  }

  /** Ids follow the clock, so that they say nothing of how many jobs other sessions have made. */
  newId(): string {
    this.#lastSeq = Math.max(this.#lastSeq + 1, Date.now() * IDS_PER_MS);
    return ID_PREFIX + this.#lastSeq.toString(36);
  }

  /** A job that has ended cannot be saved again: its insert fails. */
  save(job: Job): Job {
    const before = this.open.get(job.id);
    const after = job.ended_ms === null ? job : undefined;
    const seq = seqOf(job.id);
    if (!before) this.#addCall(seq, job);
    else if (after) {
      const history = [job.cancel_reason, job.not_before_ms, job.cost, job.error];
      this.#flush();
      this.#committer.write(this.#update, ...admissionOf(job), ...history, seq);
    }
    if (!after) this.#outcomes.add(seq, job.state, job.cost, job.ended_ms, job.error, job.output);
    this.open.replace(before, after);
    this.#committer.onRollback(() => this.open.replace(after, before));
    if (!before) this.#census.noteNew(seq);
    return job;
  }

  find(id: string): Job | undefined {
    const open = this.open.get(id);
    if (open) return open;
    this.#flush();
    return this.#byId.get(seqOf(id), id);
  }

  findByKey(session: string, key: string): Job | undefined {
    if (this.#newKeys.has(key)) this.#flush();
    const id = this.#byKey.get(session, key);
    return id === undefined ? undefined : this.find(id);
  }

  list(
    filters: { session?: string; plan?: string; parent?: string; state?: JobState },
    query: PageQuery,
  ): Page<JobSummary> {
    this.#flush();
    const { plan } = filters;
    const narrow = (range: Range) =>
      plan === undefined ? [range] : this.#byPlan.within(plan, range, "DESC");
    return newestFirst(this.#committer.db, { table: "jobs", columns: SUMMARY, filters, narrow }, query);
  }

  #addCall(seq: number, job: Job): void {
    const { id, session, plan, tool, digest, step_label, idempotency_key, parent, created_ms, input } = job;
    const fixed = [id, session, plan, tool, digest, step_label, idempotency_key, parent, created_ms];
    this.#calls.add(seq, ...fixed, input, ...admissionOf(job));
    this.#newKeys.add(idempotency_key);
    this.#byPlan.add(plan, seq);
  }

  #flush(): void {
    this.#calls.flush();
    this.#outcomes.flush();
    if (this.#newKeys.size > 0) this.#newKeys = new Set();
  }
}
