import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { setUpClient } from "../agents/set-up.ts";
import { RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { Config } from "../config/config.ts";
import { hostsToAskFor } from "../gate/host-approvals.ts";
import { WRAP_PORT } from "../jails/network/program-network.ts";
import { DAEMON_STOPPED } from "../jails/processes.ts";
import type { Models } from "../models/models.ts";
import { CAP_SPENT } from "../protocol/wraps.ts";
import type { LoggedEvent } from "../store/audit/audit-log.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { WrapRow } from "../store/tables/wraps.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import { closeOwnPlan, type EndingParts, holdsNothing, recordEnd } from "./ending.ts";
import type { WrapRequest } from "./launch.ts";
import { Run, TERMINAL_LOST } from "./run.ts";
import { START_TOOL, type StartParts, startProgram } from "./start-program.ts";
import { checkpointByTime, checkpointIfChanged } from "./timed-checkpoints.ts";

interface WrapsParts extends StartParts, EndingParts {
  home: string;
  config: Config;
  tools: ToolRegistry;
  models: Models;
}

const IN_PLACE =
  "The config says `stage: none`, so the program changes the workspace itself, and no change is listed.";
const CANCELLED = "its plan was cancelled";
/** After any other stop the operator may want to go on, so the plan stays open even if it is unchanged. */
const FINAL_REASONS = [undefined, TERMINAL_LOST, CANCELLED];

/** The calls of a program that has ended are cancelled as their connections close. */
const LAST_CALLS_MS = 3000;

/** The programs that `toolward wrap` runs. `run` tells of each before it starts, so that its jail can be served. */
export class Wraps extends EventEmitter<{ run: [Run] }> {
  readonly #parts: WrapsParts;
  /** By plan. */
  readonly #runs = new Map<string, Run>();
  readonly #finished = new LRUCache<string, Run>({ max: LIMITS.ended_wraps });
  /** The log is followed only while something runs, since a listener makes every commit dearer. */
  #unlisten: (() => void) | undefined;
  #isClosed = false;

  constructor(parts: WrapsParts) {
    super();
    this.#parts = parts;
    const { name } = START_TOOL.manifest;
    parts.tools.addUnlisted("wrap", (asked) => (asked === name ? START_TOOL : undefined));
    parts.models.on("capSpent", (plan) => void this.#runs.get(plan)?.stop(CAP_SPENT));
  }

  /** The plan's run, also for a while after its end. */
  runOf(plan: string): Run | undefined {
    return this.#runs.get(plan) ?? this.#finished.get(plan);
  }

  /** Resolves when the program runs. If it cannot be started, a plan that was made for it is closed. */
  async start(plan: Plan, request: WrapRequest): Promise<{ row: WrapRow; notices: string[] }> {
    const { home, config, store, models } = this.#parts;
    if (this.#runs.has(plan.id))
      throw new RequestError(
        "conflict",
        `A wrapped program is running in ${plan.id}. To return to it: toolward attach ${plan.id}`,
      );
    const run = new Run(plan, request.detached);
    const held = this.#register(run);
    const callerLeft = (): void => void (run.awaitsStarter && run.stop(TERMINAL_LOST));
    request.callerWaits.add(callerLeft);
    held.defer(() => request.callerWaits.delete(callerLeft));
    try {
      if (this.#isClosed) throw new RequestError("conflict", "The daemon is stopping.");
      held.use(models.lend(plan.session, request.providers));
      const setup = setUpClient({
        command: [request.program, ...request.command.slice(1)],
        base_url: `http://127.0.0.1:${WRAP_PORT}`,
        token: run.token,
        providers: models.providersOf(plan.session),
        has_mcp_servers: Object.keys(config.mcp_servers).length > 0,
        has_cap: request.has_cap,
        home,
        workspace: request.workspace,
      });
      await request.reopen?.();
      this.emit("run", run);
      const started = (recorded: Promise<void>): void => void this.#follow(run, recorded, held);
      await startProgram(this.#parts, { run, request, setup, held, started });
      return {
        row: this.#rowOf(run),
        notices: [...setup.notices, ...(config.stage === "none" ? [IN_PLACE] : [])],
      };
    } catch (error) {
      if (run.streams) await run.stop("its start failed");
      else {
        using _held = held;
        run.noteExit();
        if (!request.reopen) await store.commit((tx) => closeOwnPlan(tx, this.#parts, plan.id, "closed"));
      }
      throw error;
    }
  }

  /** Stops the plan's program, if it has one. Resolves with whether that leaves work, for which the plan stays open. */
  async cancel(plan: string): Promise<boolean> {
    const run = this.#runs.get(plan);
    await run?.stop(CANCELLED);
    return run !== undefined && !(await holdsNothing(this.#parts, plan));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#runs.values().map((run) => run.stop(DAEMON_STOPPED)));
  }

  /** Disposing of the result finishes the run. */
  #register(run: Run): DisposableStack {
    this.#runs.set(run.plan, run);
    this.#unlisten ??= this.#parts.store.audit.listen((events) => this.#reactTo(events));
    const held = new DisposableStack();
    held.defer(() => {
      this.#runs.delete(run.plan);
      if (run.streams) this.#finished.set(run.plan, run);
      run.noteFinish();
      if (this.#runs.size > 0) return;
      this.#unlisten?.();
      this.#unlisten = undefined;
    });
    return held;
  }

  #reactTo(events: LoggedEvent[]): void {
    for (const { row } of events) {
      const own = this.#runs.get(row.plan ?? "");
      if (row.type === "plan.paused") void own?.stop("its plan was paused");
      if (row.type === "session.paused")
        for (const run of this.#runs.values())
          if (run.session === row.session) void run.stop("its session was paused");
      if (row.type === "daemon.paused")
        for (const run of this.#runs.values()) void run.stop("Toolward was paused");
      // The checkpoint tells a recovery that the jail has been shown the merge.
      if (row.type === "plan.merged" && own)
        void this.#parts.stages.lock
          .released(own.plan)
          .then(() => checkpointIfChanged(this.#parts, own.plan));
    }
  }

  /** Stays with a program until it has ended, its work is staged, and its end is on disk. */
  async #follow(run: Run, recorded: Promise<void>, held: DisposableStack): Promise<void> {
    const { store, jails, log } = this.#parts;
    const row = this.#rowOf(run);
    try {
      using _held = held;
      void checkpointByTime(this.#parts, row, run.exited);
      const exit_code = (await run.process?.ended) ?? null;
      run.noteExit();
      await recorded;
      await this.#stageTheRest(run.plan);
      const loss = jails.filesOf(run.plan)?.lastLoss;
      const reason = loss && loss.at_ms >= row.started_ms ? loss.reason : run.process?.endReason;
      const end = {
        exit_code,
        reason,
        blocked_hosts: hostsToAskFor(run.process?.program.blockedHosts() ?? []),
      };
      const isOver =
        FINAL_REASONS.includes(reason) && (await holdsNothing(this.#parts, run.plan).catch(() => false));
      await store.commitEventually((tx) => {
        recordEnd(tx, row, end);
        if (isOver) closeOwnPlan(tx, this.#parts, run.plan, reason === CANCELLED ? "cancelled" : "closed");
      });
    } catch (err) {
      log.error({ err, plan: run.plan }, "could not record the end of a wrapped program");
    }
  }

  async #stageTheRest(plan: string): Promise<void> {
    const { store, stages, processes, runtime } = this.#parts;
    const calls = store.jobs.open.where((job) => job.plan === plan);
    const ends = Promise.all(calls.map((job) => runtime.wait(job, { until: "ended" })));
    await Promise.race([ends, sleep(LAST_CALLS_MS, undefined, { ref: false })]);
    await stages.lock.released(plan);
    await processes.catchUp(plan);
  }

  #rowOf({ plan }: Run): WrapRow {
    return this.#parts.store.wraps.ofPlan(plan).at(-1) as WrapRow;
  }
}
