import type { Statement } from "better-sqlite3";
import type { Micros } from "../money.ts";
import type { Effect } from "../policy/facts.ts";
import type { JobView } from "../protocol/shapes.ts";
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
  "step, tool_version, effect, idempotent, writes, admissions, attempts, approval, cancel_reason, not_before_ms";
const OUTCOME = "state, held, cost, ended_ms, error";
const slots = (columns: string): string => columns.replace(/\w+/g, "?");

// biome-ignore format: in the order of ADMISSION
const admissionOf = (job: Job): unknown[] => [
  job.step, job.tool_version, job.effect, job.idempotent, job.writes, job.admissions, job.attempts, job.approval,
  job.cancel_reason, job.not_before_ms,
];
const outcomeOf = (job: Job): unknown[] => [
  job.state,
  job.held,
  job.cost,
  job.ended_ms,
  job.error,
  job.output,
];

const ID_PREFIX = "job_";
const IDS_PER_MS = 1024;
/** Part of the stored format. */
const BLOCK_SEQS = 2048 * IDS_PER_MS;
const seqOf = (id: string): number => Number.parseInt(id.slice(ID_PREFIX.length), 36);

export class JobTable {
  /** The jobs that have not ended, in memory. Always the same as the table. */
  readonly open = new OpenJobs();
  readonly #committer: Committer;
  readonly #byPlan: BlockIndex;
  readonly #census: JobCensus;
  readonly #insert: Statement;
  readonly #update: Statement;
  readonly #end: Statement;
  readonly #byId: Statement<[number, string], Job>;
  readonly #byKey: Statement<[string, string], Job>;
  #lastSeq: number;

  constructor(committer: Committer) {
    const { db } = committer;
    const all = `seq, ${FIXED}, input, ${ADMISSION}, ${OUTCOME}, output`;
    const setting = (columns: string): Statement =>
      db.prepare(`UPDATE jobs SET (${columns}) = (${slots(columns)}) WHERE seq = ?`);
    this.#committer = committer;
    this.#byPlan = new BlockIndex(committer, "job_blocks", BLOCK_SEQS);
    this.#census = new JobCensus(committer, () => this.open.where(() => true).map(({ id }) => seqOf(id)));
    this.#insert = db.prepare(`INSERT INTO jobs (${all}) VALUES (${slots(all)})`);
    this.#update = setting(`${ADMISSION}, ${OUTCOME}, output`);
    this.#end = setting(`${OUTCOME}, output`);
    this.#byId = db.prepare("SELECT * FROM jobs WHERE seq = ? AND id = ?");
    this.#byKey = db.prepare("SELECT * FROM jobs WHERE session = ? AND idempotency_key = ?");
    this.#lastSeq = db.prepare<[], number>("SELECT max(seq) FROM jobs").pluck().get() ?? 0;
    for (const job of db
      .prepare<[], Job>(`SELECT * FROM jobs WHERE seq IN (${MAY_BE_OPEN}) AND ended_ms IS NULL ORDER BY seq`)
      .iterate()) {
      this.open.replace(undefined, job);
    }
  }

  /** Ids follow the clock, so that they say nothing of how many jobs other sessions have made. */
  newId(): string {
    this.#lastSeq = Math.max(this.#lastSeq + 1, Date.now() * IDS_PER_MS);
    return ID_PREFIX + this.#lastSeq.toString(36);
  }

  /** A job that has ended cannot be saved again: its insert fails. */
  save(job: Job): Job {
    const { id, session, plan, tool, digest, step_label, idempotency_key, parent, created_ms, input } = job;
    const before = this.open.get(id);
    const after = job.ended_ms === null ? job : undefined;
    const committer = this.#committer;
    const seq = seqOf(id);
    if (!before) {
      const fixed = [id, session, plan, tool, digest, step_label, idempotency_key, parent, created_ms, input];
      committer.write(this.#insert, seq, ...fixed, ...admissionOf(job), ...outcomeOf(job));
      this.#byPlan.add(plan, seq);
    } else if (after) committer.write(this.#update, ...admissionOf(job), ...outcomeOf(job), seq);
    else committer.write(this.#end, ...outcomeOf(job), seq);
    this.open.replace(before, after);
    committer.onRollback(() => this.open.replace(after, before));
    if (!before) this.#census.noteNew(seq);
    return job;
  }

  find(id: string): Job | undefined {
    return this.open.get(id) ?? this.#byId.get(seqOf(id), id);
  }

  findByKey(session: string, key: string): Job | undefined {
    return this.#byKey.get(session, key);
  }

  list(
    filters: { session?: string; plan?: string; parent?: string; state?: JobState },
    query: PageQuery,
  ): Page<JobSummary> {
    const { plan } = filters;
    const narrow = (range: Range) =>
      plan === undefined ? [range] : this.#byPlan.within(plan, range, "DESC");
    return newestFirst(
      this.#committer.db,
      { table: "jobs", columns: `${FIXED}, ${ADMISSION}, ${OUTCOME}`, filters, narrow },
      query,
    );
  }
}
