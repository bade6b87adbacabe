import { setTimeout as sleep } from "node:timers/promises";
import { BusyMap } from "../sandbox/base/busy-map.ts";
import type { Failure, Outcome } from "../sandbox/contract/outcome.ts";
import { Permit } from "../sandbox/contract/permit.ts";
import type { Activation, ActivationEvents } from "../sandbox/hosts/activation.ts";
import type { HostStatus } from "../sandbox/hosts/pool.ts";
import { Sandbox } from "../sandbox/hosts/sandbox.ts";
import { messageOf } from "./base/errors.ts";
import { Broker } from "./broker/broker.ts";
import { GateTime } from "./gate/gate-time.ts";
import { judge } from "./gate/judge.ts";
import { type Call, earlierCall, newJob } from "./jobs/new-job.ts";
import { checkOutcome, INTERRUPTED, settle, withEdits } from "./jobs/settle.ts";
import { admit, park, refuse } from "./jobs/transitions.ts";
import type { Core } from "./open.ts";
import type { Job, KnownCall } from "./store/tables/job.ts";
import type { Plan } from "./store/tables/plans.ts";
import { mayWrite, type Tool } from "./tools/tool.ts";

const DRAIN_POLL_MS = 10;
const SETTLE_POLLS = 100;

/** The life of a call, top to bottom. There is no other way to an executor. */
export class ToolRuntime {
  readonly #core: Core;
  readonly #sandbox: Sandbox;
  readonly #gateTime = new GateTime();
  /** The attempts in flight, by job. */
  readonly #permits = new BusyMap<string, Permit>();

  constructor(core: Core) {
    this.#core = core;
    this.#sandbox = new Sandbox({
      max_hosts: core.config.max_hosts,
      idle_activation_ms: core.config.idle_activation_s * 1000,
      observe: (permit) => this.#recordActivation(permit),
    });
  }

  /** Takes a call to the gate. Resolves once its job is on disk: refused, parked, queued or running. */
  async execute(plan: Plan, call: Call): Promise<Job | KnownCall> {
    const { store } = this.#core;
    const job = newJob(store.jobs.newId(), plan, call);
    const enter = (): Job | KnownCall => earlierCall(store, job) ?? this._enforceCapabilities(job);
    for (;;) {
      const recorded = await store.commit(() => this.#gateTime.within(store.serial, job.session, enter));
      if (recorded) return recorded;
    }
  }

  /**
   * The gate. Every attempt passes it: a new call, a queued one, an approved one, a retry and a
   * recovered job. It runs inside a commit, so the decision, the hold and the record are one atomic
   * step, and the permit is issued only once that step is on disk.
   */
  _enforceCapabilities(job: Job): Job {
    const core = this.#core;
    const ruling = judge(core, job);
    if (ruling.verdict === "deny") return refuse(core, job, ruling);
    if (ruling.verdict === "ask") return park(core, job, ruling);

    const { tool } = ruling.grounds;
    if (!core.scheduler.mayStart(job, mayWrite(tool.manifest))) {
      const queued = admit(core, job, ruling, "queued");
      core.scheduler.wake();
      return queued;
    }
    const running = admit(core, job, ruling, "running");
    core.store.afterCommit(() => {
      const { session, plan, id, attempts: attempt, input: input_json } = running;
      const { timeout_ms } = tool.manifest.limits;
      const permit = Permit.issue({
        session,
        plan,
        job: id,
        attempt,
        input_json,
        tool: tool.code,
        timeout_ms,
      });
      this.#attempt(permit, running, tool).catch((err: unknown) =>
        core.log.error({ err, job: id }, "could not settle"),
      );
    });
    return running;
  }

  /** The tool's instance for the permit's plan. Its `activate` hook runs with its first job. */
  activate(permit: Permit): Activation {
    return this.#sandbox.activate(permit);
  }

  /** Runs the `deactivate` hooks of a plan's tools, once their jobs have ended, and frees them. */
  async deactivate(plan: Plan): Promise<void> {
    await Promise.all([
      this.#sandbox.deactivate(plan.id, `the plan was ${plan.state}`),
      this.#core.upstreams.release(plan.id),
    ]);
  }

  /** Stops a job's attempt, if one is in flight. */
  stop(job: string, reason: Failure): void {
    this.#permits.get(job)?.revoke(reason);
  }

  hosts(): HostStatus[] {
    return this.#sandbox.status();
  }

  /** Settles the attempts that the last daemon did not see end. */
  async recover(): Promise<void> {
    const { store, scheduler } = this.#core;
    await store.commit(() => {
      // Newest first, so that a nested call is settled before the job that reports on it.
      for (const job of store.jobs.open.where(({ state }) => state === "running").reverse()) {
        settle(this.#core, job, { failure: INTERRUPTED, hasChildren: true });
      }
    });
    scheduler.begin();
  }

  /** Lets running jobs finish for a while, interrupts the rest, and deactivates every tool. */
  async drain(timeout_ms: number): Promise<void> {
    const { store, scheduler } = this.#core;
    scheduler.halt();
    const deadline_ms = Date.now() + timeout_ms;
    while (store.jobs.open.total.running > 0 && Date.now() < deadline_ms) await sleep(DRAIN_POLL_MS);
    for (const permit of this.#permits.values().reverse()) permit.revoke(INTERRUPTED);
    await Promise.all([this.#sandbox.close(), this.#core.upstreams.close()]);
    // Commands take a moment to die. What is still not settled then is left to the next recovery.
    for (let polls = 0; store.jobs.open.total.running > 0 && polls < SETTLE_POLLS; polls++)
      await sleep(DRAIN_POLL_MS);
  }

  async #attempt(permit: Permit, job: Job, tool: Tool): Promise<void> {
    const { store } = this.#core;
    this.#permits.set(job.id, permit);
    const broker = new Broker(this.#core, job, tool);
    const outcome = await this.#run(permit, broker).catch(
      (error: unknown): Outcome => ({ failure: { code: "sandbox_crashed", message: messageOf(error) } }),
    );
    this.#permits.delete(job.id);
    let result = checkOutcome(tool, outcome);
    if (broker.wasUsed) result = await withEdits(result, broker.close(!result.failure));
    if (result.failure) result.mayHaveActed = broker.hasLostResponse || !outcome.failure;
    await store.commitEventually(() => settle(this.#core, store.jobs.open.get(job.id) ?? job, result));
  }

  async #run(permit: Permit, broker: Broker): Promise<Outcome> {
    if (permit.terms.tool.runtime === "mcp") return this.#core.upstreams.run(permit, broker);
    while (!permit.revoked) {
      const activation = this.activate(permit);
      if (!activation.doubt) return activation.run(permit, broker);
      await activation.doubt;
    }
    return { failure: permit.revoked, usd: 0 };
  }

  #recordActivation({ terms: { session, plan, job, tool } }: Permit): ActivationEvents {
    const core = this.#core;
    const context = { tool: tool.name, tool_version: tool.version };
    core.note("tool.activated", { session, plan, job }, { context });
    return {
      deactivating: (reason) =>
        core.store.commit(() =>
          core.store.audit.append("tool.deactivating", { session, plan }, { reason, context }),
        ),
      log: (reason) => core.note("tool.log", { session, plan }, { reason, context }),
      ended: (reason) => core.note("tool.deactivated", { session, plan }, { reason, context }),
    };
  }
}
