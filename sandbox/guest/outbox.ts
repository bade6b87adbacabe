import { SANDBOX_LIMITS } from "../base/limits.ts";
import type { GuestReport } from "../contract/guest-reports.ts";
import type { GuestCommand } from "../contract/messages.ts";

type Reply = Extract<GuestCommand, { type: "reply" }>;

/**
 * A batch that grows past this is sent at once, so that many large results never make one oversized message.
 */
const BATCH_CHARS = 256 * 1024;

/** Sends a guest's reports and `ctx` calls to the daemon, and matches replies to the calls. */
export class Outbox {
  readonly #post: (batch: string) => void;
  readonly #calls = new Map<number, (reply: Reply) => void>();
  #lastCall = 0;
  #pending = "";

  constructor(post: (batch: string) => void) {
    this.#post = post;
  }

  /** Sends after the current microtask, so that results which are ready together share one batch. */
  sendSoon(json: string): void {
    if (this.#pending === "") void Promise.resolve().then(() => this.#flush());
    this.#pending += `,${json}`;
    if (this.#pending.length > BATCH_CHARS) this.#flush();
  }

  /** Sends at once, for reports that must arrive even if the tool then loops for ever. */
  sendNow(report: GuestReport): void {
    const json = JSON.stringify(report);
    if (json.length > SANDBOX_LIMITS.guest_message_bytes - BATCH_CHARS * 2) {
      throw new Error(
        `the arguments of a ctx call are limited to ${SANDBOX_LIMITS.guest_message_bytes} bytes`,
      );
    }
    this.#pending += `,${json}`;
    this.#flush();
  }

  async call(run: number, method: string, params: unknown): Promise<unknown> {
    // The error is made before the wait, so that its stack points at the tool's own line.
    const failure = new Error();
    const call = ++this.#lastCall;
    this.sendNow({ type: "call", run, call, method, params });
    const reply = await new Promise<Reply>((resolve) => this.#calls.set(call, resolve));
    if (reply.error) throw Object.assign(failure, reply.error);
    return reply.value;
  }

  answer(reply: Reply): void {
    this.#calls.get(reply.call)?.(reply);
    this.#calls.delete(reply.call);
  }

  #flush(): void {
    if (this.#pending === "") return;
    const batch = `[${this.#pending.slice(1)}]`;
    this.#pending = "";
    this.#post(batch);
  }
}
