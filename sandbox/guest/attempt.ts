import { SANDBOX_LIMITS } from "../base/limits.ts";
import { formatLine, truncateLine } from "../base/log-line.ts";
import type { Context } from "../contract/tool-api.ts";
import type { AttemptChannel } from "./attempt-channel.ts";
import { AttemptContext } from "./context.ts";
import { describeError, type ErrorReport } from "./describe.ts";
import type { Outbox } from "./outbox.ts";
import { Slots } from "./slots.ts";

/** Only this many cost reports are sent at once. Later ones are added up, and sent with the result. */
const PROMPT_COST_REPORTS = 100;

/** One attempt at a job, as the guest sees it. */
export class GuestAttempt implements AttemptChannel {
  readonly ctx: Context;
  readonly #run: number;
  readonly #outbox: Outbox;
  #controller: AbortController | undefined;
  #abortReason: Error | undefined;
  #hasEnded = false;
  #usd: number | undefined;
  #costReports = 0;
  #logLines = 0;
  #lastProgressMs = 0;
  #calls: Slots | undefined;

  constructor({ run, job, attempt }: { run: number; job: string; attempt: number }, outbox: Outbox) {
    this.#run = run;
    this.#outbox = outbox;
    this.ctx = new AttemptContext({ id: job, attempt }, this);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#abortReason) this.#controller.abort(this.#abortReason);
    return this.#controller.signal;
  }

  abort(reason: string): void {
    this.#hasEnded = true;
    this.#abortReason = Object.assign(new Error(reason), { name: "AbortError" });
    this.#controller?.abort(this.#abortReason);
  }

  get isAborted(): boolean {
    return this.#abortReason !== undefined;
  }

  throwIfAborted(): void {
    if (this.#abortReason) throw this.#abortReason;
  }

  log(parts: unknown[]): void {
    if (this.#hasEnded || this.#logLines++ > SANDBOX_LIMITS.log_lines_per_attempt) return;
    this.#outbox.sendNow({ type: "log", run: this.#run, message: formatLine(parts) });
  }

  progress(done: unknown, total: unknown, message: unknown): void {
    const isFirstFinish = done === total && this.#lastProgressMs !== Number.POSITIVE_INFINITY;
    const isDue = Date.now() - this.#lastProgressMs >= SANDBOX_LIMITS.progress_interval_ms;
    if (this.#hasEnded || !(isDue || isFirstFinish)) return;
    this.#lastProgressMs = done === total ? Number.POSITIVE_INFINITY : Date.now();
    const label = typeof done === "number" ? message : done;
    this.#outbox.sendNow({
      type: "progress",
      run: this.#run,
      done: Number.isFinite(done) ? (done as number) : undefined,
      total: Number.isFinite(total) ? (total as number) : undefined,
      message: label === undefined ? undefined : formatLine([label]),
    });
  }

  cost(usd: number): void {
    if (!Number.isFinite(usd) || usd < 0) {
      throw new RangeError(`ctx.cost takes US dollars, zero or more, and got ${formatLine([usd])}`);
    }
    if (this.#hasEnded) return;
    this.#usd = Math.min((this.#usd ?? 0) + usd, Number.MAX_VALUE);
    if (this.#costReports++ < PROMPT_COST_REPORTS) {
      this.#outbox.sendNow({ type: "cost", run: this.#run, usd: this.#usd });
    }
  }

  /** Calls beyond the daemon's limit queue here, so that a tool can use `Promise.all` over many files. */
  async call<Result>(method: string, params: unknown): Promise<Result> {
    this.#calls ??= new Slots(SANDBOX_LIMITS.ctx_calls_in_flight);
    return await this.#calls.run(async () => {
      this.throwIfAborted();
      if (this.#hasEnded) throw new Error(`ctx.${method} was called after its job had ended`);
      return (await this.#outbox.call(this.#run, method, params)) as Result;
    });
  }

  succeed(output: unknown): void {
    let json: string;
    try {
      json = JSON.stringify(output) ?? "null";
      if (json.length > SANDBOX_LIMITS.output_bytes) {
        throw new Error(`it is larger than the limit of ${SANDBOX_LIMITS.output_bytes} bytes`);
      }
    } catch (error) {
      const message = truncateLine(`The output cannot be sent as JSON: ${describeError(error).message}`);
      this.fail({ code: "invalid_output", message });
      return;
    }
    this.#hasEnded = true;
    const usd = this.#usd === undefined ? "" : `"usd":${this.#usd},`;
    this.#outbox.sendSoon(`{"type":"done","run":${this.#run},${usd}"output":${json}}`);
  }

  fail(error: ErrorReport): void {
    this.#hasEnded = true;
    this.#outbox.sendSoon(JSON.stringify({ type: "failed", run: this.#run, usd: this.#usd, ...error }));
  }
}
