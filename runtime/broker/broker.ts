import type { AttemptServices, Clock, Progress } from "../../sandbox/contract/outcome.ts";
import type { Edit } from "../../sandbox/files/changes/changes.ts";
import { LIMITS } from "../base/limits.ts";
import { costToMicros } from "../base/money.ts";
import { subjectOf } from "../jobs/transitions.ts";
import type { Core } from "../open.ts";
import type { Job } from "../store/tables/job.ts";
import type { Tool } from "../tools/tool.ts";
import { Workbench } from "./attempt-files.ts";
import { GrantError, type Scope } from "./ctx-method.ts";
import { EXEC_CALLS } from "./exec.ts";
import { FETCH_CALLS } from "./fetch.ts";
import { FILE_CALLS } from "./files.ts";
import { TOOL_CALLS } from "./tools.ts";

const SERVICES = new Map(Object.entries({ ...FILE_CALLS, ...EXEC_CALLS, ...FETCH_CALLS, ...TOOL_CALLS }));

/** The daemon's side of one attempt's `ctx`. It checks each use against the tool's grants and effect. */
export class Broker implements AttemptServices, Scope {
  readonly core: Core;
  readonly job: Job;
  readonly tool: Tool;
  hasLostResponse = false;
  #ending: AbortController | undefined;
  #refusals = 0;
  #progressEvents = 0;
  #workbench: Workbench | undefined;
  #calls: Set<Promise<unknown>> | undefined;

  constructor(core: Core, job: Job, tool: Tool) {
    this.core = core;
    this.job = job;
    this.tool = tool;
  }

  get signal(): AbortSignal {
    this.#ending ??= new AbortController();
    return this.#ending.signal;
  }

  get workbench(): Workbench {
    this.#workbench ??= new Workbench(this);
    return this.#workbench;
  }

  log(message: string): void {
    this.core.note("job.log", subjectOf(this.job), {
      reason: message,
      context: { attempt: this.job.attempts },
    });
  }

  progress({ message, done, total }: Progress): void {
    if (this.#progressEvents++ >= LIMITS.progress_events_per_attempt) return;
    this.core.note("job.progress", subjectOf(this.job), { reason: message, context: { done, total } });
  }

  /** Money that is known to be gone is held at once: other calls must see it, and so must a recovery. */
  cost(usd: number): void {
    const { store, log } = this.core;
    const held = costToMicros(usd);
    if (held <= this.job.held) return;
    const raiseHold = (): void => {
      const job = store.jobs.open.get(this.job.id);
      if (job?.state === "running" && job.attempts === this.job.attempts && held > job.held)
        store.jobs.save({ ...job, held });
    };
    store.commit(raiseHold).catch((err: unknown) => log.warn({ err }, "could not raise a hold"));
  }

  async call(method: string, params: unknown, clock: Clock): Promise<unknown> {
    const service = SERVICES.get(method);
    if (!service) throw new Error(`there is no ctx.${method}`);
    const served = Promise.try(service, this, params, clock);
    this.#calls ??= new Set();
    this.#calls.add(served);
    try {
      return await served;
    } catch (error) {
      if (error instanceof GrantError && this.#refusals++ < LIMITS.refusal_events_per_attempt) {
        const details = { guard_name: error.rule, result: "denied", reason: error.message };
        this.core.note("ctx.denied", subjectOf(this.job), {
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
    return this.#calls !== undefined || this.#workbench !== undefined;
  }

  /** Ends whatever the attempt's calls still have going, and gives what it has changed. */
  async close(hasSucceeded: boolean): Promise<Edit[]> {
    this.#ending ??= new AbortController();
    this.#ending.abort(new Error("the job has ended"));
    await Promise.allSettled(this.#calls ?? []);
    return (await this.#workbench?.finish(hasSucceeded)) ?? [];
  }
}
