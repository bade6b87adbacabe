import { afterMicrotasks, batcher } from "../base/batcher.ts";
import { BusyMap } from "../base/busy-map.ts";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { type GuestReport, parseReports } from "../contract/guest-reports.ts";
import type { CrashCode, GuestCommand, ToolCode } from "../contract/messages.ts";
import type { AttemptServices, Failure, Outcome } from "../contract/outcome.ts";
import type { Permit } from "../contract/permit.ts";
import { Run } from "../contract/run.ts";
import { BusyMeter } from "./busy-meter.ts";
import type { GuestHandle, Host } from "./host.ts";

export interface ActivationEvents {
  /** Called before the tool's `deactivate` hook, which does not run until the promise resolves. */
  deactivating(reason: string): Promise<void>;
  /** A line that the `deactivate` hook logged. */
  log(message: string): void;
  ended(reason: string): void;
}

/** An attempt that was stopped, but whose code may still be running in the guest. */
interface Abandoned {
  isAcknowledged: boolean;
  grace: NodeJS.Timeout;
}

/** One tool, loaded for one plan in one host. */
export class Activation implements GuestHandle {
  readonly session: string;
  readonly plan: string;
  readonly tool: ToolCode;
  readonly closed: Promise<void>;
  lastUsedMs = Date.now();
  readonly #host: Host;
  readonly #guest: number;
  readonly #events: ActivationEvents;
  readonly #send: (commandJson: string) => void;
  readonly #runs = new BusyMap<number, Run>();
  readonly #abandoned = new Map<number, Abandoned>();
  /** Most tools make no nested calls, so the meter is created only when one first waits for such a call. */
  #meter: BusyMeter | undefined;
  #lastRun = 0;
  #state: "opening" | "open" | "deactivating" | "closed" = "opening";
  #deadline: NodeJS.Timeout;
  #retireReason: string | undefined;
  #hookLines = 0;
  #abortsSettled: PromiseWithResolvers<void> | undefined;
  #onClosed!: () => void;

  constructor(permit: Permit, host: Host, events: ActivationEvents) {
    permit.assertUnused();
    const { session, plan, tool } = permit.terms;
    if (!("code" in tool)) throw new Error(`${tool.name} does not run in a host process`);
    [this.session, this.plan, this.tool] = [session, plan, tool];
    this.#host = host;
    this.#events = events;
    this.#guest = host.open(this);
    this.#send = batcher(afterMicrotasks, (commands) => host.deliver(this.#guest, `[${commands.join()}]`));
    this.closed = new Promise((resolve) => {
      this.#onClosed = resolve;
    });
    const giveUp = (): void => host.kill("sandbox_crashed", "its host did not answer");
    this.#deadline = setTimeout(giveUp, SANDBOX_LIMITS.host_start_timeout_ms);
  }

  get isBusy(): boolean {
    return this.#runs.size + this.#abandoned.size > 0;
  }

  get isRetired(): boolean {
    return this.#retireReason !== undefined;
  }

  /** Pending while a stopped attempt may still be blocking the guest. New attempts must wait for it. */
  get pendingAborts(): Promise<void> | undefined {
    return this.#abortsSettled?.promise;
  }

  run(permit: Permit, services: AttemptServices): Promise<Outcome> {
    const { job, attempt, input_json } = permit.redeem();
    if (permit.revoked) return Promise.resolve({ failure: permit.revoked, usd: 0 });
    const id = ++this.#lastRun;
    const run = new Run(permit, services, this.#onWaitChange);
    this.#runs.set(id, run);
    this.#meter?.update(this.#runs.values());
    if (this.#state === "open") run.startClock();
    this.#send(`{"type":"run","run":${id},"job":"${job}","attempt":${attempt},"input":${input_json}}`);
    permit.onRevoke((reason) => this.#abandon(id, reason));
    if (this.tool.fresh) void this.retire("it serves one job");
    return run.outcome;
  }

  /** Takes no more work, lets the running attempts finish, then deactivates. */
  retire(reason: string): Promise<void> {
    this.#retireReason ??= reason;
    this.#advance();
    return this.closed;
  }

  opened(): void {
    if (this.#state !== "opening") return;
    this.#state = "open";
    clearTimeout(this.#deadline);
    for (const run of this.#runs.values()) run.startClock();
    for (const { grace } of this.#abandoned.values()) grace.refresh();
    this.#advance();
  }

  posted(batch: string): void {
    const reports = parseReports(batch);
    if (!reports) this.crashed("sandbox_crashed", "it sent a malformed message");
    for (const report of reports ?? []) this.#handleReport(report);
    this.lastUsedMs = Date.now();
    this.#advance();
  }

  crashed(code: CrashCode, cause: string, stack?: string): void {
    const message =
      code === "memory_limit"
        ? `The tool ran out of memory (its limit is ${this.tool.memory_mb} MB): ${cause}`
        : `The tool's sandbox crashed: ${cause}`;
    this.#close({ code, message, stack });
  }

  #handleReport(report: GuestReport): void {
    if (report.type === "deactivated") {
      if (this.#state === "deactivating") this.#close();
    } else if (report.type === "busy") this.#meter?.charge(report.ms);
    else if (report.run === undefined) {
      const mayLog =
        this.#state === "deactivating" && this.#hookLines++ < SANDBOX_LIMITS.log_lines_per_attempt;
      if (mayLog && report.type === "log") this.#events.log(report.message);
    } else if (report.type === "abort_heard") {
      const abandoned = this.#abandoned.get(report.run);
      if (abandoned) abandoned.isAcknowledged = true;
    } else if (report.type === "done" || report.type === "failed") this.#finish(report);
    else if (report.type === "call") void this.#serve(report);
    else this.#runs.get(report.run)?.handleReport(report);
  }

  #finish(report: Extract<GuestReport, { type: "done" | "failed" }>): void {
    const run = this.#runs.get(report.run);
    this.#runs.delete(report.run);
    this.#meter?.update(this.#runs.values());
    clearTimeout(this.#abandoned.get(report.run)?.grace);
    this.#abandoned.delete(report.run);
    if (report.type === "done") {
      run?.succeed(report.output, report.usd);
      return;
    }
    const { code, message, stack, retryable, usd, fatal } = report;
    if (fatal) this.#retireReason ??= "it could not be activated";
    run?.fail({ code, message, stack, retryable }, usd);
  }

  async #serve(call: Extract<GuestReport, { type: "call" }>): Promise<void> {
    const error = { message: `ctx.${call.method} was called after its job had ended` };
    const reply = await this.#runs.get(call.run)?.serve(call);
    this.#command(reply ?? { type: "reply", call: call.call, error });
  }

  /** Fails a stopped attempt at once, and then gives the tool a grace period to return by itself. */
  #abandon(id: number, reason: Failure): void {
    const run = this.#runs.get(id);
    if (!run) return;
    this.#runs.delete(id);
    this.#meter?.update(this.#runs.values());
    run.fail(reason);
    this.#command({ type: "abort", run: id, reason: reason.message });
    this.#abortsSettled ??= Promise.withResolvers();
    const grace = setTimeout(() => this.#onGraceExpired(id), SANDBOX_LIMITS.abort_grace_ms);
    this.#abandoned.set(id, { isAcknowledged: false, grace });
  }

  /** A stopped attempt has not returned in time. Only ending its guest is sure to stop it. */
  #onGraceExpired(id: number): void {
    const isResponsive = this.#abandoned.get(id)?.isAcknowledged;
    // A slow start or an older job may be what blocks the guest, and each of those has its own time limit.
    const mayBeOtherWork = this.#runs.keys().some((other) => other < id || this.#state === "opening");
    if (!isResponsive && mayBeOtherWork) {
      this.#abandoned.get(id)?.grace.refresh();
      return;
    }
    this.#abandoned.delete(id);
    if (isResponsive) void this.retire("a stopped job went on running");
    else {
      const message = "Another job of this tool blocked the sandbox that they shared, which had to be ended.";
      this.#retireReason ??= "a stopped job blocked it";
      this.#close({ code: "sandbox_crashed", message, retryable: true });
    }
  }

  readonly #onWaitChange = (): void => {
    this.#meter ??= new BusyMeter((batch) => this.#host.deliver(this.#guest, batch));
    this.#meter.update(this.#runs.values());
  };

  #advance(): void {
    if (this.#abandoned.size === 0 || this.isRetired) {
      this.#abortsSettled?.resolve();
      this.#abortsSettled = undefined;
    }
    if (this.#retireReason && !this.isBusy && this.#state === "open")
      void this.#deactivate(this.#retireReason);
  }

  async #deactivate(reason: string): Promise<void> {
    this.#state = "deactivating";
    this.#deadline = setTimeout(() => this.#close(), SANDBOX_LIMITS.deactivate_timeout_ms);
    await this.#events.deactivating(reason).then(
      () => this.#command({ type: "deactivate" }),
      // The event could not be recorded, and no hook may run unrecorded.
      () => this.#close(),
    );
  }

  #close(failure?: Failure): void {
    if (this.#state === "closed") return;
    this.#state = "closed";
    this.#retireReason ??= failure?.message ?? "closed";
    clearTimeout(this.#deadline);
    for (const { grace } of this.#abandoned.values()) clearTimeout(grace);
    if (failure) for (const run of this.#runs.values()) run.fail(failure);
    this.#runs.clear();
    this.#meter?.update([]);
    this.#abandoned.clear();
    this.#host.close(this.#guest);
    this.#advance();
    this.#events.ended(this.#retireReason);
    this.#onClosed();
  }

  #command(command: GuestCommand): void {
    this.#send(JSON.stringify(command));
  }
}
