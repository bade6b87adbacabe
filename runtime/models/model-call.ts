import type { IncomingMessage, ServerResponse } from "node:http";
import type { Failure, Outcome } from "../../sandbox/contract/outcome.ts";
import type { Permit } from "../../sandbox/contract/permit.ts";
import { LIMITS } from "../base/limits.ts";
import type { Wallet } from "../gate/wallet.ts";
import type { RequestCall } from "../jobs/request-calls.ts";
import type { Refusal } from "../policy/facts.ts";
import { type Origin, traceContextIn } from "../protocol/origin.ts";
import { failureOf, type Job } from "../store/tables/job.ts";
import type { ModelHold } from "./hold.ts";
import { ModelError } from "./model-error.ts";
import type { PaidRequest } from "./paid-request.ts";
import type { Provider } from "./providers.ts";
import { badGateway, isSuccess, relayRefusal, relayReply } from "./relay.ts";
import type { Share } from "./request-quota.ts";
import { type Head, type Sending, send } from "./upstream.ts";

/** One request of a client's, and where it goes. */
export interface Exchange {
  provider: Provider;
  head: Head;
  response: ServerResponse;
  share: Share;
  clientGone: AbortSignal;
}

const MONEY_HELD = "What the cap leaves is held for other requests. Try again when they have ended.";

/** By the code of a job's error. Clients try again after a 429 or a 5xx, and after no other. */
const STATUS_OF: Record<string, number> = {
  no_price: 400,
  queue_full: 429,
  policy_error: 500,
  sandbox_crashed: 500,
  provider_error: 502,
  interrupted: 503,
};

/** A paid request as a call to the gate, and the work of its job. */
export class ModelCall implements RequestCall<unknown> {
  readonly tool: string;
  readonly input: unknown;
  readonly origin: Origin;
  readonly signal: AbortSignal;
  readonly #request: PaidRequest;
  readonly #exchange: Exchange;
  /** Cancels the job. */
  readonly #giveUp = new AbortController();
  /** Hangs up on the provider. */
  readonly #stop = new AbortController();
  /** Set while it is coming in. */
  #reply: IncomingMessage | undefined;
  #readOnTimer: NodeJS.Timeout | undefined;
  /** The latest that the gate has been given, which is the admitted one by the time the job runs. */
  #hold: ModelHold | undefined;
  #waitTimer: NodeJS.Timeout | undefined;
  /** Whether the client has been given all that the provider sent. */
  isRelayed = false;

  constructor(request: PaidRequest, exchange: Exchange) {
    this.tool = `model.${exchange.provider.name}`;
    this.input = request.input;
    const { api, url } = exchange.provider;
    this.origin = { ...traceContextIn(exchange.head.headers), provider: { api, url: new URL(url).origin } };
    this.signal = this.#giveUp.signal;
    this.#request = request;
    this.#exchange = exchange;
    exchange.clientGone.addEventListener("abort", () => this.#onClientGone());
  }

  /** A reply that is still coming in is read a little longer, since its usage is mostly far below its hold. */
  #onClientGone(): void {
    const giveUp = (): void => {
      this.#giveUp.abort();
      this.#stop.abort();
    };
    // Some clients hang up as soon as they have the last event. That cancels nothing.
    if (this.#request.meter.report.isFinished) this.#stop.abort();
    else if (!this.#reply?.socket) giveUp();
    else {
      this.#reply.setTimeout(LIMITS.model_read_on_silence_ms, giveUp);
      this.#readOnTimer = setTimeout(giveUp, LIMITS.model_read_on_ms);
    }
  }

  holdFrom(wallet: Wallet): ModelHold | Refusal {
    const hold = this.#request.holdFrom(wallet);
    if ("micros" in hold) this.#hold = hold;
    return hold;
  }

  /** Bounds that wait. A pause or an approval lasts as long as it must. */
  onAwaitingMoney(): void {
    this.#waitTimer ??= setTimeout(() => {
      this.#waitTimer = undefined;
      if (this.#hold?.mustWait) this.#giveUp.abort(MONEY_HELD);
    }, LIMITS.model_money_wait_ms);
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#waitTimer);
    clearTimeout(this.#readOnTimer);
  }

  async serve(permit: Permit): Promise<Outcome> {
    const { provider, head, response, share, clientGone } = this.#exchange;
    const request = this.#request;
    const { signal } = this.#stop;
    permit.onRevoke(() => this.#stop.abort());
    const failure = (what: string, cause: unknown): Failure => {
      const { code, message } = badGateway(provider, what, cause);
      return permit.revoked ?? { code, message };
    };
    const limit = request.loweredLimit(this.#hold as ModelHold);
    let sending: Sending | undefined;
    let answer: IncomingMessage;
    try {
      signal.throwIfAborted();
      sending = send(provider, head, request.takeBody(limit), signal);
      answer = await sending.answer;
    } catch (error) {
      if (sending?.wasSent) return { failure: failure("gave no answer", error) };
      return { failure: failure("could not be reached", error), usd: 0 };
    }
    share.freeBytes();

    const isReply = isSuccess(answer);
    if (isReply) this.#reply = answer;
    let broken: Failure | undefined;
    try {
      if (isReply)
        await relayReply(provider, answer, response, AbortSignal.any([signal, clientGone]), request.meter);
      else await relayRefusal(provider, answer, response);
      this.isRelayed = true;
    } catch (error) {
      answer.destroy();
      broken = failure("gave an answer that could not be passed on", error);
    }

    this.#reply = undefined;
    const { hasError, hasBegun } = request.meter.report;
    const bill = request.bill(this.isRelayed);
    const output = { tokens: bill?.tokens ?? null, output_limit_lowered_to: limit ?? null };
    if (isReply && !hasError) return bill || !broken ? { output, ...bill } : { failure: broken };
    const how = isReply ? "sent an error in its reply" : `answered with the status ${answer.statusCode}`;
    const refusal = { code: "provider_refused", message: `${provider.name} ${how}.` };
    return { failure: broken ?? refusal, ...(bill ?? (hasBegun ? {} : { usd: 0 })) };
  }

  /** What the client is told of a job that has ended without an answer from the provider. */
  errorOf(job: Job): ModelError {
    const { code, message } = failureOf(job) ?? { code: job.state, message: "The request got no answer." };
    const isOverCap = code === "budget_exceeded";
    if (isOverCap && this.#hold?.isSpent)
      return new ModelError(402, code, message.replace("This call costs", "This request needs at least"));
    if (isOverCap || message === MONEY_HELD) return new ModelError(503, "budget_held", MONEY_HELD);
    return new ModelError(STATUS_OF[code] ?? 403, code, message);
  }
}
