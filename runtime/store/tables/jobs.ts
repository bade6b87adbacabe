import type { Statement } from "better-sqlite3";
import { pacer } from "../../../sandbox/base/pacer.ts";
import { Appender } from "../engine/appender.ts";
import { BlockIndex, type Range } from "../engine/block-index.ts";
import type { Committer } from "../engine/committer.ts";
import { matching, type Page, type PageQuery, takePage } from "../engine/sql.ts";
import { type AbridgedJob, AbridgedJobs } from "./abridged-jobs.ts";
import type { Job, JobState, JobSummary, KnownCall } from "./job.ts";
import { OpenJobs } from "./open-jobs.ts";
import { MAY_BE_OPEN, OpenJobsCheckpoint } from "./open-jobs-checkpoint.ts";

type JobFilters = { session?: string; plan?: string; parent?: string; state?: JobState };

const OPEN_STATES: unknown[] = ["queued", "awaiting_approval", "running"];
const WINDOW_JOBS = 5000;

const FIXED = "id, session, plan, tool, digest, step_label, idempotency_key, parent, created_ms";
const ADMISSION =
  "step, tool_version, effect, idempotent, writes, admissions, attempts, approval, state, held";
/** Columns that a new job leaves at their defaults. */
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
  readonly #openCheckpoint: OpenJobsCheckpoint;
  readonly #abridged: AbridgedJobs;
  readonly #calls: Appender;
  readonly #outcomes: Appender;
  readonly #update: Statement;
  readonly #byId: Statement<[number, string], Job>;
  readonly #byKey: Statement<[string, string], KnownCall>;
  readonly #children: Statement<[string, number], JobSummary>;
  readonly #unfinishedChildren: Statement<[string], JobSummary>;
  readonly #windowStart: Statement<[number], number>;
  /** The idempotency keys of this commit's new calls, which are not in the table yet. */
  #newKeys = new Set<string | null>();
  #lastSeq: number;

  constructor(committer: Committer) {
    const { db } = committer;
    const changing = `${ADMISSION}, ${HISTORY}`;
    this.#committer = committer;
    this.#byPlan = new BlockIndex(committer, "job_blocks", JOB_BLOCK_SEQS);
    this.#openCheckpoint = new OpenJobsCheckpoint(committer, () =>
      this.open.where(() => true).map(({ id }) => seqOf(id)),
    );
    this.#abridged = new AbridgedJobs(committer);
    this.#calls = new Appender(committer, "calls", `seq, ${FIXED}, input, origin, ${ADMISSION}`);
    this.#outcomes = new Appender(committer, "outcomes", "seq, state, cost, ended_ms, error, output");
    committer.beforeEveryCommit(() => this.#flush());
    this.#update = db.prepare(
      `UPDATE calls SET (${changing}) = (${changing.replace(/\w+/g, "?")}) WHERE seq = ?`,
    );
    this.#byId = db.prepare(`SELECT ${WHOLE} FROM jobs WHERE rowid = ? AND id = ?`);
    this.#byKey = db.prepare("SELECT id, digest FROM calls WHERE session = ? AND idempotency_key = ?");
    this.#children = db.prepare(`SELECT ${SUMMARY} FROM jobs WHERE parent = ? ORDER BY rowid DESC LIMIT ?`);
    this.#unfinishedChildren = db.prepare(
      `SELECT ${SUMMARY} FROM jobs WHERE parent = ? AND attempts > 0 AND state IN ('running', 'cancelled', 'unknown')`,
    );
    this.#windowStart = db
      .prepare<[number], number>(
        `SELECT seq FROM calls WHERE seq <= ? ORDER BY seq DESC LIMIT 1 OFFSET ${WINDOW_JOBS}`,
      )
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
    if (!after) this.#abridged.addIfLarge(seq, "output", job.output);
    this.open.replace(before, after);
    this.#committer.onRollback(() => this.open.replace(after, before));
    if (!before) this.#openCheckpoint.noteNew(seq);
    return job;
  }

  find(id: string): Job | undefined {
    const open = this.open.get(id);
    if (open) return open;
    this.#flush();
    return this.#byId.get(seqOf(id), id);
  }

  /** Loads no large input or output. */
  findAbridged(id: string): AbridgedJob | undefined {
    this.#flush();
    return this.#abridged.find(seqOf(id));
  }

  findByKey(session: string, key: string): KnownCall | undefined {
    if (this.#newKeys.has(key)) this.#flush();
    return this.#byKey.get(session, key);
  }

  /** Newest first. A search of a long history lets other work run as it goes. */
  async list(
    filters: JobFilters,
    { cursor = Number.MAX_SAFE_INTEGER, limit }: PageQuery,
  ): Promise<Page<JobSummary>> {
    if (OPEN_STATES.includes(filters.state)) return takePage(this.#openMatching(filters, cursor), limit);
    const statement = this.#committer.db.prepare<unknown[], JobSummary & { cursor: number }>(`
      SELECT rowid AS cursor, ${SUMMARY} FROM jobs WHERE rowid > @after AND rowid <= @through${matching(filters)}
      ORDER BY rowid DESC LIMIT @wanted`);
    const pace = pacer();
    const rows: (JobSummary & { cursor: number })[] = [];
    for (const range of this.#rangesFor(filters, cursor - 1)) {
      rows.push(...statement.all({ ...filters, ...range, wanted: limit + 1 - rows.length }));
      if (rows.length > limit) break;
      await pace();
    }
    return takePage(rows, limit);
  }

  /** The last calls that a job has made, newest first. */
  childrenOf(parent: string, limit: number): JobSummary[] {
    this.#flush();
    return this.#children.all(parent, limit);
  }

  /** The calls of a job that began to run, and have neither succeeded nor failed. */
  unfinishedChildrenOf(parent: string): JobSummary[] {
    this.#flush();
    return this.#unfinishedChildren.all(parent);
  }

  #openMatching(filters: JobFilters, before: number): (Job & { cursor: number })[] {
    const given = Object.entries(filters).filter(([, value]) => value !== undefined);
    return this.open
      .where(
        (job) => seqOf(job.id) < before && given.every(([key, value]) => job[key as keyof Job] === value),
      )
      .map((job) => ({ ...job, cursor: seqOf(job.id) }))
      .sort((a, b) => b.cursor - a.cursor);
  }

  *#rangesFor({ plan, parent }: JobFilters, through: number): Generator<Range> {
    if (parent !== undefined) return yield { after: 0, through };
    if (plan !== undefined) return yield* this.#byPlan.within(plan, { after: 0, through }, "DESC");
    while (through > 0) {
      const after = this.#windowStart.get(through) ?? 0;
      yield { after, through };
      through = after;
    }
  }

  #addCall(seq: number, job: Job): void {
    const { id, session, plan, tool, digest, step_label, idempotency_key, parent, created_ms, input } = job;
    const fixed = [id, session, plan, tool, digest, step_label, idempotency_key, parent, created_ms];
    this.#calls.add(seq, ...fixed, input, job.origin ?? null, ...admissionOf(job));
    this.#abridged.addIfLarge(seq, "input", input);
    this.#newKeys.add(idempotency_key);
    this.#byPlan.add(plan, seq);
  }

  #flush(): void {
    this.#calls.flush();
    this.#outcomes.flush();
    if (this.#newKeys.size > 0) this.#newKeys = new Set();
  }
}
