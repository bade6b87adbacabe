import { keepLastEighth } from "../../sandbox/base/fair-slots.ts";
import type { Config } from "../config/config.ts";
import type { Store, Transaction } from "../store/store.ts";
import { isModelRequest, type Job } from "../store/tables/job.ts";

/** A nested call runs in its parent's slot: parents that filled every slot would wait for ever. A stream from a model would keep one for minutes. */
const needsSlot = (job: Job): boolean => job.parent === null && !isModelRequest(job);

/** Jobs that need no slot first, then oldest first, since a retry rejoins the queue at its end. Only a plan's first waiting write can be next. */
function* inOrder(queue: Set<Job>): Generator<Job, undefined> {
  const plansWithWrite = new Set<string>();
  for (const job of [...queue].sort((a, b) => +needsSlot(a) - +needsSlot(b) || (a.id < b.id ? -1 : 1))) {
    if (!job.writes) yield job;
    else if (!plansWithWrite.has(job.plan)) {
      plansWithWrite.add(job.plan);
      yield job;
    }
  }
}

type SlotLimits = Pick<Config, "max_running_jobs" | "max_running_jobs_per_session">;

export interface SchedulerHooks {
  /** Whether a rollback or an apply keeps the plan's writing jobs from starting. */
  isLocked(plan: string): boolean;
  awaitsMoney(job: Job): boolean;
  /** A queued job has been given a slot. */
  due(tx: Transaction, job: Job): void;
  failed(error: unknown): void;
}

/** Decides when an admitted job starts. It keeps no queue of its own: the queue is the jobs in state `queued`. */
export class Scheduler {
  readonly #store: Store;
  readonly #limits: SlotLimits;
  readonly #hooks: SchedulerHooks;
  /** For each waiting session, the value of `#starts` when it last had a job started. */
  readonly #lastStart = new Map<string, number>();
  #starts = 0;
  #isPassPending = false;
  #isHalted = true;
  #backoffTimer: NodeJS.Timeout | undefined;
  #dueJob: Job | undefined;

  constructor(store: Store, limits: SlotLimits, hooks: SchedulerHooks) {
    this.#store = store;
    this.#limits = limits;
    this.#hooks = hooks;
  }

  /** A job that arrives starts at once only if it takes no slot from one that waits. */
  mayStart(job: Job, writes: boolean): boolean {
    if (!this.#hasSlot(job) || this.#isHeldBack(job, writes)) return false;
    if (job.id === this.#dueJob?.id) return true;
    const { open } = this.#store.jobs;
    const { max_running_jobs, max_running_jobs_per_session } = this.#limits;
    const own = open.of(job.session);
    const wanted = own.slots + own.awaitedSlots;
    const hasRoom =
      keepLastEighth(wanted, open.total.slots + open.total.awaitedSlots, max_running_jobs) &&
      wanted < max_running_jobs_per_session;
    return (hasRoom || !needsSlot(job)) && (!writes || open.of(job.plan).awaitedSlots === 0);
  }

  /** Looks for queued jobs that can start. If a commit is under way, they start in that commit. */
  wake(): void {
    const store = this.#store;
    if (this.#isPassPending || this.#isHalted || store.jobs.open.total.queued === 0) return;
    this.#isPassPending = true;
    store.commitEventually((tx) => this.#pass(tx)).catch(this.#hooks.failed);
  }

  /** Lets jobs start. This comes after recovery, which takes every running job for one that a crash cut off. */
  begin(): void {
    this.#isHalted = false;
    this.wake();
  }

  /** Starts nothing more. What is queued goes on at the next start of the daemon. */
  halt(): void {
    this.#isHalted = true;
    clearTimeout(this.#backoffTimer);
  }

  /** Gives each free slot to the session with the fewest running jobs, and among equals to the one that has waited longest. */
  #pass(tx: Transaction): void {
    this.#isPassPending = false;
    const { open } = this.#store.jobs;
    const queues = [...open.queues].map(([session, queue]) => ({ session, jobs: inOrder(queue) }));
    const lastStartOf = (session: string): number => this.#lastStart.get(session) ?? 0;
    let nextDueMs = Infinity;
    while (queues.length > 0) {
      const next = queues.reduce((a, b) =>
        (open.of(b.session).slots - open.of(a.session).slots ||
          lastStartOf(b.session) - lastStartOf(a.session)) < 0
          ? b
          : a,
      );
      const job = next.jobs.next().value;
      if (!job || !this.#hasSlot(job)) queues.splice(queues.indexOf(next), 1);
      else if (job.not_before_ms > Date.now()) nextDueMs = Math.min(nextDueMs, job.not_before_ms);
      else if (!this.#isHeldBack(job, job.writes === 1)) this.#start(tx, job);
    }
    for (const session of this.#lastStart.keys())
      if (!open.queues.has(session)) this.#lastStart.delete(session);
    clearTimeout(this.#backoffTimer);
    if (nextDueMs < Infinity) this.#backoffTimer = setTimeout(() => this.wake(), nextDueMs - Date.now() + 1);
  }

  #start(tx: Transaction, job: Job): void {
    this.#lastStart.set(job.session, ++this.#starts);
    this.#dueJob = job;
    this.#hooks.due(tx, job);
    this.#dueJob = undefined;
  }

  #hasSlot(job: Job): boolean {
    const store = this.#store;
    const limits = this.#limits;
    const { open } = store.jobs;
    if (this.#isHalted || store.settings.isPaused) return false;
    if (!needsSlot(job)) return true;
    const { slots } = open.of(job.session);
    return (
      keepLastEighth(slots, open.total.slots, limits.max_running_jobs) &&
      slots < limits.max_running_jobs_per_session
    );
  }

  #isHeldBack(job: Job, writes: boolean): boolean {
    const store = this.#store;
    return (
      (job.not_before_ms > 0 && job.not_before_ms > Date.now()) ||
      store.plans.get(job.plan).state === "paused" ||
      store.sessions.get(job.session).paused === 1 ||
      (isModelRequest(job) && this.#hooks.awaitsMoney(job)) ||
      (writes && (store.jobs.open.of(job.plan).writing > 0 || this.#hooks.isLocked(job.plan)))
    );
  }
}
