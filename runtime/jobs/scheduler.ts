import { keepLastEighth } from "../../sandbox/base/fair-slots.ts";
import type { Core } from "../open.ts";

import type { Job } from "../store/tables/job.ts";

/** Nested calls first, then oldest first, since a retry rejoins the queue at its end. Only a plan's first waiting write can be next. */
function* inOrder(queue: Set<Job>): Generator<Job, undefined> {
  const plansWithWrite = new Set<string>();
  for (const job of [...queue].sort((a, b) => +!a.parent - +!b.parent || (a.id < b.id ? -1 : 1))) {
    if (!job.writes) yield job;
    else if (!plansWithWrite.has(job.plan)) {
      plansWithWrite.add(job.plan);
      yield job;
    }
  }
}

/** Decides when an admitted job starts. It keeps no queue of its own: the queue is the jobs in state `queued`. */
export class Scheduler {
  readonly #core: Core;
  /** When each waiting session last had a job started. */
  readonly #lastTurn = new Map<string, number>();
  #turns = 0;
  #isPassPending = false;
  #isHalted = true;
  #alarm: NodeJS.Timeout | undefined;
  #chosen: Job | undefined;

  constructor(core: Core) {
    this.#core = core;
  }

  /** A job that arrives starts at once only if it takes no slot from one that waits. */
  mayStart(job: Job, writes: boolean): boolean {
    if (!this.#hasSlot(job) || this.#isHeldBack(job, writes)) return false;
    if (job === this.#chosen) return true;
    const { open } = this.#core.store.jobs;
    const { max_running_jobs, max_running_jobs_per_session } = this.#core.config;
    const own = open.of(job.session);
    const hasRoom =
      keepLastEighth(own.running + own.queued, open.total.running + open.total.queued, max_running_jobs) &&
      own.running + own.queued < max_running_jobs_per_session;
    return (hasRoom || job.parent !== null) && (!writes || open.of(job.plan).queued === 0);
  }

  /** Called when something may have become startable. Inside a commit, the pass joins that commit. */
  wake(): void {
    const { store, log } = this.#core;
    if (this.#isPassPending || this.#isHalted || store.jobs.open.total.queued === 0) return;
    this.#isPassPending = true;
    store
      .commitEventually(() => this.#pass())
      .catch((err: unknown) => log.error({ err }, "could not start queued jobs"));
  }

  /** Until recovery is over, a job that was started could not be told from one that a crash left running. */
  begin(): void {
    this.#isHalted = false;
    this.wake();
  }

  /** Starts nothing more. What is queued goes on at the next start of the daemon. */
  halt(): void {
    this.#isHalted = true;
    clearTimeout(this.#alarm);
  }

  /** Gives each free slot to the session with the fewest running jobs, and among equals takes turns. */
  #pass(): void {
    this.#isPassPending = false;
    const { open } = this.#core.store.jobs;
    const lines = [...open.queues].map(([session, queue]) => ({ session, jobs: inOrder(queue) }));
    const turnOf = (session: string): number => this.#lastTurn.get(session) ?? 0;
    let nextDueMs = Infinity;
    while (lines.length > 0) {
      const line = lines.reduce((a, b) =>
        (open.of(b.session).running - open.of(a.session).running || turnOf(b.session) - turnOf(a.session)) < 0
          ? b
          : a,
      );
      const job = line.jobs.next().value;
      if (!job || !this.#hasSlot(job)) lines.splice(lines.indexOf(line), 1);
      else if (job.not_before_ms > Date.now()) nextDueMs = Math.min(nextDueMs, job.not_before_ms);
      else if (!this.#isHeldBack(job, job.writes === 1)) this.#start(job);
    }
    for (const session of this.#lastTurn.keys())
      if (!open.queues.has(session)) this.#lastTurn.delete(session);
    clearTimeout(this.#alarm);
    if (nextDueMs < Infinity) this.#alarm = setTimeout(() => this.wake(), nextDueMs - Date.now() + 1);
  }

  #start(job: Job): void {
    this.#lastTurn.set(job.session, ++this.#turns);
    this.#chosen = job;
    this.#core.runtime._enforceCapabilities(job);
  }

  /** A nested call runs in its parent's slot: parents that filled every slot would wait for ever. */
  #hasSlot({ session, parent }: Job): boolean {
    const { store, config } = this.#core;
    const { open } = store.jobs;
    if (this.#isHalted || store.settings.isPaused) return false;
    if (parent !== null) return true;
    const { running } = open.of(session);
    return (
      keepLastEighth(running, open.total.running, config.max_running_jobs) &&
      running < config.max_running_jobs_per_session
    );
  }

  #isHeldBack(job: Job, writes: boolean): boolean {
    const { store, stages } = this.#core;
    return (
      (job.not_before_ms > 0 && job.not_before_ms > Date.now()) ||
      store.plans.get(job.plan).state === "paused" ||
      (writes && (store.jobs.open.of(job.plan).writing > 0 || stages.isLocked(job.plan)))
    );
  }
}
