import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { BusyMap } from "../sandbox/base/busy-map.ts";
import type { Executor } from "../sandbox/contract/executor.ts";
import type { Outcome } from "../sandbox/contract/outcome.ts";
import { Permit } from "../sandbox/contract/permit.ts";
import { messageOf } from "./base/errors.ts";
import type { Attempt } from "./broker/attempt.ts";
import type { Broker } from "./broker/broker.ts";
import type { Config } from "./config/config.ts";
import { type ApprovalDecision, closeApproval, refusalAfter } from "./gate/approvals.ts";
import type { Breaker } from "./gate/breaker.ts";
import type { Budget } from "./gate/budget.ts";
import { GateTime } from "./gate/gate-time.ts";
import type { Judge } from "./gate/judge.ts";
import type { PlanJails } from "./jails/plan-jails.ts";
import type { Processes } from "./jails/processes.ts";
import {
  type AttemptResult,
  type Changes,
  checkOutcome,
  INTERRUPTED,
  withChanges,
} from "./jobs/attempt-result.ts";
import type { JobControl } from "./jobs/job-control.ts";
import { type Call, earlierCall, newJob } from "./jobs/new-job.ts";
import { Scheduler } from "./jobs/scheduler.ts";
import { endOrRetry, PARENT_ENDED } from "./jobs/settle.ts";
import { admit, cancel, park, refuse } from "./jobs/transitions.ts";
import { type Wait, Waiters } from "./jobs/waiters.ts";
import type { Stages } from "./plans/stages.ts";
import type { Store, Transaction } from "./store/store.ts";
import type { Approval } from "./store/tables/approvals.ts";
import { isModelRequest, type Job, type KnownCall } from "./store/tables/job.ts";
import type { Plan } from "./store/tables/plans.ts";
import { type LoadedTool, mayWrite } from "./tools/tool.ts";

export interface ToolRuntimeParts {
  store: Store;
  config: Config;
  log: Logger;
  judge: Judge;
  budget: Budget;
  breaker: Breaker;
  stages: Stages;
  jails: PlanJails;
  processes: Processes;
  /** By the `runtime` of a tool's manifest. */
  executors: Record<LoadedTool["code"]["runtime"], Executor<Broker>>;
  newBroker(attempt: Attempt): Broker;
}

const EXPIRY_CHECK_MS = 250;
const DRAIN_POLL_MS = 10;
const LAST_SETTLE_MS = 1000;

/** The life of a call, top to bottom. Nothing else sends a job to the gate, or to an executor. */
export class ToolRuntime implements JobControl {
  readonly #parts: ToolRuntimeParts;
  readonly #scheduler: Scheduler;
  readonly #waiters: Waiters;
  readonly #gateTime = new GateTime();
  /** The attempts in flight, by job. */
  readonly #permits = new BusyMap<string, Permit>();
  #expiryTimer: NodeJS.Timeout | undefined;

  constructor(parts: ToolRuntimeParts) {
    const { store, config, log, judge, stages } = parts;
    this.#parts = parts;
    this.#waiters = new Waiters(store.jobs);
    this.#scheduler = new Scheduler(store, config, {
      isLocked: (plan) => stages.lock.holds(plan),
      awaitsMoney: (job) => judge.awaitsMoney(job),
      due: (tx, job) => this._enforceCapabilities(tx, job),
      failed: (err) => log.error({ err }, "could not start queued jobs"),
    });
    stages.lock.onRelease(() => this.startQueued());
  }

  /** Takes a call to the gate. Resolves once its job is on disk: refused, parked, queued or running. */
  async execute(plan: Plan, call: Call): Promise<Job | KnownCall> {
    const { store } = this.#parts;
    const job = newJob(call.id ?? store.jobs.newId(), plan, call);
    const enterGate = (tx: Transaction): Job | KnownCall | undefined =>
      this.#gateTime.within(
        tx,
        job.session,
        () => earlierCall(tx, job) ?? this._enforceCapabilities(tx, job),
      );
    for (;;) {
      const recorded = await store.commit(enterGate);
      if (recorded) return recorded;
    }
  }

  /**
   * The gate. Every attempt passes it: a new call, a queued one, an approved one, a retry and a
   * recovered job. The decision, the hold on its cost and its event are written in one transaction,
   * and the permit is issued only once that is on disk.
   */
  _enforceCapabilities(tx: Transaction, job: Job): Job {
    const { judge, stages, config, log } = this.#parts;
    const ruling = judge.rule(job);
    if (ruling.verdict === "deny") return this.#reactTo(tx, refuse(tx, job, ruling));
    if (ruling.verdict === "ask") return this.#reactTo(tx, park(tx, job, ruling, config.approval_timeout_s));

    const { tool, usage } = ruling.grounds;
    const writes = mayWrite(tool.manifest);
    const counted = isModelRequest(tool) ? { ...job, step: usage.step } : job;
    if (!this.#scheduler.mayStart(counted, writes))
      return this.#reactTo(tx, admit(tx, job, ruling, "queued"));
    if (writes) stages.checkpoint(tx, job);
    const running = admit(tx, job, ruling, "running");
    tx.afterCommit(() => {
      this.#attempt(running, tool).catch((err) => log.error({ err, job: job.id }, "could not settle"));
    });
    return running;
  }

  /** Runs the tool once, checks its output, collects its file changes, and records how it ended. */
  async #attempt(job: Job, tool: LoadedTool): Promise<void> {
    const { store, jails, executors, newBroker } = this.#parts;
    const permit = Permit.issue({
      session: job.session,
      plan: job.plan,
      job: job.id,
      attempt: job.attempts,
      input_json: job.input,
      tool: tool.code,
      timeout_ms: tool.manifest.limits.timeout_ms,
    });
    const broker = newBroker({ job, tool, started_ms: Date.now(), permit, runtime: this });
    let outcome: Outcome;
    this.#permits.set(job.id, permit);
    try {
      if (job.writes && jails.filesOf(job.plan)?.isBehind) await this.#catchUpFor(job);
      outcome = await executors[tool.code.runtime].run(permit, broker);
    } catch (error) {
      outcome = { failure: { code: "sandbox_crashed", message: messageOf(error) } };
    }
    this.#permits.delete(job.id);

    let result = checkOutcome(tool, outcome);
    if (broker.wasUsed) result = await withChanges(result, this.#changesOf(job, broker, !result.failure));
    if (result.failure) result.mayHaveActed = broker.hasLostResponse || !outcome.failure;
    await store.commitEventually((tx) => this.#settle(tx, tx.jobs.open.get(job.id) ?? job, result));
  }

  async #changesOf(job: Job, broker: Broker, hasSucceeded: boolean): Promise<Changes | undefined> {
    const { stages } = this.#parts;
    const edits = await broker.close(hasSucceeded);
    if (edits.length === 0) return undefined;
    const revision = await stages.prepareRevision(job.plan, edits, job.id);
    return { changed_paths: revision.changed_paths, keep: (tx) => stages.record(tx, revision) };
  }

  /** What background processes have written so far belongs before the job's checkpoint. */
  async #catchUpFor(job: Job): Promise<void> {
    const { store, stages, processes } = this.#parts;
    await processes.catchUp(job.plan, true);
    await store.commit((tx) => stages.checkpoint(tx, job));
  }

  /** Charges the attempt and keeps its file changes. Then the job ends, or goes back to the gate as a retry. */
  #settle(tx: Transaction, running: Job, result: AttemptResult): void {
    const { budget, stages } = this.#parts;
    if (result.hasChildren)
      for (const child of tx.jobs.open.where(({ parent }) => parent === running.id))
        this.cancel(tx, child, PARENT_ENDED);
    const cost = budget.chargeAttempt(tx, running, result);
    const changes = result.failure ? undefined : result.changes;
    changes?.keep(tx);
    const isCounted = running.writes && !stages.mayWriteInPlace;
    const changed_paths = changes?.changed_paths ?? (isCounted ? 0 : undefined);
    const job = endOrRetry(tx, { ...running, cost: running.cost + cost }, result, changed_paths);
    if (job.state === "queued") this._enforceCapabilities(tx, job);
    else this.#reactTo(tx, job);
  }

  /** What follows when a job is queued, parked or ended. Any of those may free a slot for another. */
  #reactTo(tx: Transaction, job: Job): Job {
    if (job.ended_ms !== null) this.#parts.breaker.observe(tx, job);
    this.#scheduler.wake();
    tx.afterCommit(() => this.#waiters.notify(job));
    return job;
  }

  /** Closes a pending approval. An approved call is judged again, since a cap may have been reached meanwhile. */
  decide(tx: Transaction, approval: Approval, decision: ApprovalDecision, reason: string | null): void {
    closeApproval(tx, approval, decision, reason);
    const job = tx.jobs.open.get(approval.job ?? "");
    if (!job) return;
    if (decision === "approved") this._enforceCapabilities(tx, job);
    else this.#reactTo(tx, refuse(tx, job, refusalAfter(decision, reason)));
  }

  /** Judges a parked job again, once its approval has been closed. */
  unpark(tx: Transaction, id: string): void {
    const job = tx.jobs.open.get(id);
    if (job?.state === "awaiting_approval") this._enforceCapabilities(tx, job);
  }

  cancel(tx: Transaction, job: Job, reason: string): void {
    const cancelled = cancel(tx, job, reason);
    if (cancelled.ended_ms !== null) this.#reactTo(tx, cancelled);
    else tx.afterCommit(() => this.#permits.get(job.id)?.revoke({ code: "cancelled", message: reason }));
  }

  wait(job: Job, wait: Wait): Promise<Job> {
    return this.#waiters.wait(job, wait);
  }

  /** Starts whatever queued jobs can now start, as after a resume. */
  startQueued(): void {
    this.#scheduler.wake();
  }

  async release(plan: Plan): Promise<void> {
    const { store, stages, jails, processes } = this.#parts;
    const stopping = store.jobs.open.where((job) => job.plan === plan.id);
    await Promise.all(stopping.map((job) => this.wait(job, { until: "ended" })));
    const reason = `the plan was ${plan.state}`;
    await processes.stopAllOf(plan.id, reason);
    await this.#onEachExecutor((executor) => executor.release(plan.id, reason));
    await jails.release(plan.id);
    await stages.remove(plan.id);
  }

  /** Settles the attempts that the last daemon did not see end, and then lets jobs start. */
  async start(): Promise<void> {
    await this.#parts.store.commit((tx) => {
      this.#parts.processes.recover(tx);
      // Newest first, so that a nested call is settled before the job that reports on it.
      for (const job of tx.jobs.open.where(({ state }) => state === "running").reverse())
        this.#settle(tx, job, { failure: INTERRUPTED, hasChildren: true });
    });
    this.#scheduler.begin();
    this.#expiryTimer = setInterval(() => this.#expireApprovals(), EXPIRY_CHECK_MS);
  }

  /** Lets running jobs finish for a while, interrupts the rest, and closes the executors. */
  async stop(): Promise<void> {
    clearInterval(this.#expiryTimer);
    this.#scheduler.halt();
    await this.#untilNothingRuns(this.#parts.config.drain_timeout_s * 1000);
    for (const permit of this.#permits.values().reverse()) permit.revoke(INTERRUPTED);
    await Promise.all([this.#onEachExecutor((executor) => executor.close()), this.#parts.processes.close()]);
    // Commands take a moment to die. The next start settles any that take longer.
    await this.#untilNothingRuns(LAST_SETTLE_MS);
    await this.#parts.jails.close();
  }

  #expireApprovals(): void {
    const { store } = this.#parts;
    if (store.approvals.dueToExpire(Date.now()).length === 0) return;
    const expire = (tx: Transaction): void => {
      for (const id of tx.approvals.dueToExpire(Date.now())) {
        const approval = tx.approvals.find(id);
        if (approval?.state === "pending") this.decide(tx, approval, "expired", null);
      }
    };
    // If the commit fails, the next check tries again.
    store.commit(expire).catch(() => {});
  }

  async #onEachExecutor(work: (executor: Executor<Broker>) => Promise<void>): Promise<void> {
    await Promise.all([...new Set(Object.values(this.#parts.executors))].map(work));
  }

  async #untilNothingRuns(timeout_ms: number): Promise<void> {
    const { total } = this.#parts.store.jobs.open;
    const deadline_ms = Date.now() + timeout_ms;
    while (total.running > 0 && Date.now() < deadline_ms) await sleep(DRAIN_POLL_MS);
  }
}
