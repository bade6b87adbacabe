import type { AttemptServices, Clock, Progress } from "../../sandbox/contract/outcome.ts";
import type { Permit } from "../../sandbox/contract/permit.ts";
import type { Edit } from "../../sandbox/files/changes/changes.ts";
import { LIMITS } from "../base/limits.ts";
import { costToMicros } from "../base/money.ts";
import type { PlanJail } from "../jails/plan-jail.ts";
import type { JobControl } from "../jobs/job-control.ts";
import type { Transaction } from "../store/store.ts";
import { type Job, subjectOfJob } from "../store/tables/job.ts";
import type { LoadedTool } from "../tools/tool.ts";
import type { Attempt } from "./attempt.ts";
import { AttemptFiles, type AttemptFilesParts } from "./attempt-files.ts";
import type { AttemptScope, CtxMethod } from "./ctx-method.ts";
import { ManifestGrantError } from "./manifest-grant-error.ts";

/** Made once, since a new error for each job would spend its time on a stack that nobody reads. */
const JOB_ENDED = new Error("the job has ended");

interface BrokerParts extends AttemptFilesParts {
  methods: Record<string, CtxMethod>;
}

/** The daemon's side of one attempt's `ctx`. It checks each use against the tool's grants and effect. */
export class Broker implements AttemptServices, AttemptScope {
  readonly job: Job;
  readonly tool: LoadedTool;
  readonly started_ms: number;
  readonly permit: Permit;
  readonly runtime: JobControl;
  hasLostResponse = false;
  readonly #parts: BrokerParts;
  #ending: AbortController | undefined;
  #refusals = 0;
  #progressEvents = 0;
  #files: AttemptFiles | undefined;
  #undos: (() => Promise<void>)[] | undefined;
  #calls: Set<Promise<unknown>> | undefined;

  constructor(parts: BrokerParts, { job, tool, started_ms, permit, runtime }: Attempt) {
    this.#parts = parts;
    this.job = job;
    this.tool = tool;
    this.started_ms = started_ms;
    this.permit = permit;
    this.runtime = runtime;
  }

  get signal(): AbortSignal {
    this.#ending ??= new AbortController();
    return this.#ending.signal;
  }

  get files(): AttemptFiles {
    this.#files ??= new AttemptFiles(this.#parts, this, this.signal);
    return this.#files;
  }

  get jail(): PlanJail {
    return this.#parts.jails.of(this.#parts.store.plans.get(this.job.plan));
  }

  onFailure(undo: () => Promise<void>): void {
    this.#undos ??= [];
    this.#undos.push(undo);
  }

  log(message: string): void {
    this.#parts.store.note("job.log", subjectOfJob(this.job), {
      reason: message,
      context: { attempt: this.job.attempts },
    });
  }

  progress({ message, done, total }: Progress): void {
    if (this.#progressEvents++ >= LIMITS.progress_events_per_attempt) return;
    this.#parts.store.note("job.progress", subjectOfJob(this.job), {
      reason: message,
      context: { done, total },
    });
  }

  /** Money that is known to be gone is held at once: other calls must see it, and so must a recovery. */
  cost(usd: number): void {
    const held = costToMicros(usd);
    if (held <= this.job.held) return;
    const raiseHold = (tx: Transaction): void => {
      const job = tx.jobs.open.get(this.job.id);
      if (job?.state === "running" && job.attempts === this.job.attempts && held > job.held)
        tx.jobs.save({ ...job, held });
    };
    // The store logs a commit that fails, and the attempt is still charged in full at its end.
    this.#parts.store.commit(raiseHold).catch(() => {});
  }

  async call(method: string, params: unknown, clock: Clock): Promise<unknown> {
    const { methods } = this.#parts;
    const ctxMethod = Object.hasOwn(methods, method) ? methods[method] : undefined;
    if (!ctxMethod) throw new Error(`there is no ctx.${method}`);
    const served = Promise.try(ctxMethod, this, params, clock);
    this.#calls ??= new Set();
    this.#calls.add(served);
    try {
      return await served;
    } catch (error) {
      if (error instanceof ManifestGrantError && this.#refusals++ < LIMITS.refusal_events_per_attempt) {
        const details = { guard_name: error.rule, result: "denied", reason: error.message };
        this.#parts.store.note("ctx.denied", subjectOfJob(this.job), {
          ...details,
          context: { tool: this.job.tool, method },
        });
      }
      throw error;
    } finally {
      this.#calls.delete(served);
    }
  }

  /** Whether the attempt has made a call, and so has anything to close. */
  get wasUsed(): boolean {
    return this.#calls !== undefined || this.#files !== undefined;
  }

  /** Ends whatever the attempt's calls still have going, and gives what it has changed. */
  async close(hasSucceeded: boolean): Promise<Edit[]> {
    this.#ending ??= new AbortController();
    this.#ending.abort(JOB_ENDED);
    await Promise.allSettled(this.#calls ?? []);
    if (!hasSucceeded) for (const undo of this.#undos ?? []) await undo();
    return (await this.#files?.finish(hasSucceeded)) ?? [];
  }
}
