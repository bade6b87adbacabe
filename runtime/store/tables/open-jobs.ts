import { BusyMap } from "../../../sandbox/base/busy-map.ts";
import type { Micros } from "../../base/money.ts";
import { isModelRequest, type Job } from "./job.ts";

/** Sums over the open jobs of one plan, one session or the whole daemon. */
export class Tally {
  jobs = 0;
  queued = 0;
  running = 0;
  /** The next two leave out requests to models, which take no slot. */
  slots = 0;
  awaitedSlots = 0;
  writing = 0;
  input_bytes = 0;
  held: Micros = 0;

  count(job: Job, sign: 1 | -1): void {
    this.jobs += sign;
    this.held += sign * job.held;
    this.input_bytes += sign * job.input.length;
    if (job.state === "queued") this.queued += sign;
    if (job.state === "running") this.running += sign;
    if (job.state === "running" && job.writes) this.writing += sign;
    if (isModelRequest(job)) return;
    if (job.state === "queued") this.awaitedSlots += sign;
    if (job.state === "running") this.slots += sign;
  }
}

const NONE: Readonly<Tally> = new Tally();

/** Held money, the queues and the slots in use are computed from the open jobs, so no counter can drift. */
export class OpenJobs {
  readonly total = new Tally();
  /** Each session's queued jobs. */
  readonly queues = new Map<string, Set<Job>>();
  readonly #jobs = new BusyMap<string, Job>();
  readonly #tallies = new BusyMap<string, Tally>();

  get(id: string): Job | undefined {
    return this.#jobs.get(id);
  }

  where(test: (job: Job) => boolean): Job[] {
    return this.#jobs.values().filter(test);
  }

  /** The job, the job that called it, and so on up. */
  callChainOf(job: Job): Job[] {
    const parent = this.get(job.parent ?? "");
    return parent ? [job, ...this.callChainOf(parent)] : [job];
  }

  /** Takes the id of a plan or of a session. */
  of(owner: string): Readonly<Tally> {
    return this.#tallies.get(owner) ?? NONE;
  }

  replace(before: Job | undefined, after: Job | undefined): void {
    if (after) {
      this.#jobs.set(after.id, after);
      this.#count(after, 1);
      if (after.state === "queued")
        this.queues.set(after.session, (this.queues.get(after.session) ?? new Set()).add(after));
    }
    if (before) {
      if (!after) this.#jobs.delete(before.id);
      this.#count(before, -1);
      const queue = this.queues.get(before.session);
      if (queue?.delete(before) && queue.size === 0) this.queues.delete(before.session);
    }
  }

  #count(job: Job, sign: 1 | -1): void {
    this.total.count(job, sign);
    for (const owner of [job.session, job.plan]) {
      const tally = this.#tallies.get(owner) ?? new Tally();
      tally.count(job, sign);
      if (tally.jobs === 0) this.#tallies.delete(owner);
      else this.#tallies.set(owner, tally);
    }
  }
}
