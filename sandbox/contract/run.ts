import { SANDBOX_LIMITS } from "../base/limits.ts";
import type { GuestReport } from "./guest-reports.ts";
import type { GuestCommand } from "./messages.ts";
import type { AttemptServices, Clock, Failure, Outcome } from "./outcome.ts";
import type { Permit } from "./permit.ts";

type Call = Extract<GuestReport, { type: "call" }>;
type Reply = Extract<GuestCommand, { type: "reply" }>;

/** One attempt, as the daemon sees it. It keeps the time limit, serves `ctx` calls, and settles one outcome. */
export class Run implements Clock {
  readonly outcome: Promise<Outcome>;
  readonly #permit: Permit;
  readonly #services: AttemptServices;
  readonly #onWaitChange: (() => void) | undefined;
  #resolve!: (outcome: Outcome) => void;
  #clock: NodeJS.Timeout | undefined;
  #usd: number | undefined;
  #started_ms = 0;
  #used_ms = 0;
  #pauses = 0;
  /** `ctx` calls in flight that do the tool's own work, such as a command or a request. */
  #ownCalls = 0;
  #isWaiting = false;
  #hasEnded = false;
  #logLines = 0;
  #callsInFlight = 0;

  constructor(permit: Permit, services: AttemptServices, onWaitChange?: () => void) {
    this.#permit = permit;
    this.#services = services;
    this.#onWaitChange = onWaitChange;
    this.outcome = new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  /** The daemon times the attempt, because an isolate's own timeout does not cover waiting for a promise. */
  startClock(): void {
    this.#started_ms = performance.now();
    this.#clock = setTimeout(
      () => this.#timeOut(),
      Math.max(1, this.#permit.terms.timeout_ms - this.#used_ms),
    );
  }

  /** Whether the clock is stopped because the tool is waiting for a nested tool call. */
  get isWaiting(): boolean {
    return this.#isWaiting;
  }

  pause(): Disposable {
    this.#pauses++;
    this.#updateClock();
    return {
      [Symbol.dispose]: () => {
        this.#pauses--;
        this.#updateClock();
      },
    };
  }

  /** Counts time that the tool spent computing while its clock was stopped. */
  charge(busy_ms: number): void {
    if (this.#hasEnded) return;
    this.#used_ms += busy_ms;
    if (!this.#isWaiting) this.#stopClock();
    if (this.#used_ms >= this.#permit.terms.timeout_ms) this.#timeOut();
    else if (!this.#isWaiting) this.startClock();
  }

  #updateClock(): void {
    const isWaiting = this.#pauses > 0 && this.#ownCalls === 0;
    if (isWaiting === this.#isWaiting || this.#hasEnded) return;
    this.#isWaiting = isWaiting;
    if (isWaiting) this.#stopClock();
    else this.startClock();
    this.#onWaitChange?.();
    // Many short spans can add up to the limit, though none is long enough for the timer to fire.
    if (this.#used_ms >= this.#permit.terms.timeout_ms) this.#timeOut();
  }

  #stopClock(): void {
    clearTimeout(this.#clock);
    this.#used_ms += performance.now() - this.#started_ms;
  }

  #timeOut(): void {
    const message = `The tool did not finish within its limit of ${this.#permit.terms.timeout_ms} ms.`;
    this.#permit.revoke({ code: "timeout", message, retryable: true });
  }

  succeed(output: unknown, usd: number | undefined): void {
    this.#end({ output, usd });
  }

  fail(failure: Failure, usd = this.#usd): void {
    this.#end({ failure, usd });
  }

  #end(outcome: Outcome): void {
    this.#hasEnded = true;
    clearTimeout(this.#clock);
    this.#resolve(outcome);
  }

  handleReport(report: Extract<GuestReport, { type: "log" | "progress" | "cost" }>): void {
    if (report.type === "cost") {
      this.#usd = report.usd;
      this.#services.cost(report.usd);
    } else if (report.type === "progress") {
      this.#services.progress({ done: report.done, total: report.total, message: report.message });
    } else {
      const linesLeft = SANDBOX_LIMITS.log_lines_per_attempt - this.#logLines++;
      if (linesLeft > 0) this.#services.log(report.message);
      else if (linesLeft === 0) this.#services.log("(the log limit is reached; further lines are dropped)");
    }
  }

  async serve({ call, method, params }: Call): Promise<Reply> {
    const ownCalls = method === "tools.call" ? 0 : 1;
    this.#ownCalls += ownCalls;
    this.#updateClock();
    try {
      if (++this.#callsInFlight > SANDBOX_LIMITS.ctx_calls_in_flight)
        throw new Error("too many ctx calls at once");
      return { type: "reply", call, value: await this.#services.call(method, params, this) };
    } catch (error) {
      const { message, code } = error as NodeJS.ErrnoException;
      return { type: "reply", call, error: { message, code } };
    } finally {
      this.#callsInFlight--;
      this.#ownCalls -= ownCalls;
      this.#updateClock();
    }
  }
}
