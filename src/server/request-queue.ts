import type { Caller } from "../../runtime/api/caller.ts";
import { RequestError } from "../../runtime/base/errors.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import type { MethodName, Result } from "../../runtime/protocol/methods.ts";
import type { Dispatch } from "./dispatch.ts";
import type { Backlog, TokenQuota } from "./token-quota.ts";

/**
 * Methods that gather a large answer over many turns of the event loop. A token may run only a few at once.
 */
const LONG_READS = new Set<MethodName>([
  "job.list",
  "events.list",
  "plan.diff",
  "plan.patch",
  "plan.applies",
  "plan.export",
  "plan.story",
  "wrap.screen",
  "plan.ports",
  "plan.preview_rollback",
  "audit.search",
  "audit.verify",
  "policy.replay",
]);

/** The socket that a queue's requests come from. It is paused while any of them wait to start. */
interface Source {
  readonly isCongested: boolean;
  pause(): void;
  resume(): void;
}

interface QueuedWork {
  isLongRead: boolean;
  start(): void;
  reject(error: Error): void;
}

const closed = (): RequestError => new RequestError("conflict", "The connection has closed.");

/**
 * One client's work, in order of arrival. Work starts only while the token's time slice lasts and the client
 * is reading its answers.
 */
export class RequestQueue implements Backlog {
  readonly #quota: TokenQuota;
  readonly #dispatch: Dispatch;
  readonly #source: Source | undefined;
  readonly #waiting: QueuedWork[] = [];
  #requests = 0;
  #isClosed = false;

  constructor(quota: TokenQuota, dispatch: Dispatch, source?: Source) {
    this.#quota = quota;
    this.#dispatch = dispatch;
    this.#source = source;
  }

  get isEmpty(): boolean {
    return this.#waiting.length === 0;
  }

  run<Value>(work: () => Promise<Value>): Promise<Value> {
    const quota = this.#quota;
    if (this.isEmpty && quota.hasTime && !this.#source?.isCongested && !this.#isClosed)
      return quota.timed(work);
    return this.#enqueue(() => quota.timed(work), false);
  }

  /**
   * Waits for the token's next time slice, and uses all of it. A handler awaits this before it builds a large
   * answer. Rejects if the client has disconnected.
   */
  nextSlice(): Promise<void> {
    return this.#enqueue(async () => this.#quota.endSlice(), false);
  }

  longRead<Value>(read: () => Value | Promise<Value>): Promise<Value> {
    const quota = this.#quota;
    return this.#enqueue(async () => {
      quota.endSlice();
      quota.longReads++;
      try {
        return await read();
      } finally {
        quota.longReads--;
        quota.schedule(this);
      }
    }, true);
  }

  /**
   * Runs a request, unless the connection or its token has too many unanswered. Call `release` afterwards.
   */
  dispatch<Name extends MethodName>(
    caller: Caller,
    method: Name,
    params: unknown,
  ): Result<Name> | Promise<Result<Name>> {
    this.#requests++;
    this.#quota.requests++;
    if (this.#requests > LIMITS.requests_per_connection || this.#quota.requests > LIMITS.requests_per_token) {
      const most = `${LIMITS.requests_per_connection} requests waiting, and a token ${LIMITS.requests_per_token}`;
      throw new RequestError("limit_exceeded", `A connection may have ${most}.`);
    }
    if (!LONG_READS.has(method)) return this.#dispatch(caller, method, params);
    return this.longRead(() => this.#dispatch(caller, method, params));
  }

  /** Stops counting a request as unanswered. Call it after every `dispatch`, also one that threw. */
  release(): void {
    this.#requests--;
    this.#quota.requests--;
  }

  startNext(): boolean {
    const [next] = this.#waiting;
    if (!next || this.#source?.isCongested) return false;
    if (next.isLongRead && this.#quota.longReads >= LIMITS.long_reads_per_token) return false;
    this.#waiting.shift();
    next.start();
    if (this.isEmpty) this.#source?.resume();
    return true;
  }

  /** Rejects the work that has not started, and any that comes later. */
  close(): void {
    this.#isClosed = true;
    const error = closed();
    for (const { reject } of this.#waiting.splice(0)) reject(error);
    this.#quota.schedule(this);
  }

  #enqueue<Value>(work: () => Promise<Value>, isLongRead: boolean): Promise<Value> {
    if (this.#isClosed) return Promise.reject(closed());
    return new Promise((resolve, reject) => {
      if (this.#waiting.push({ isLongRead, start: () => resolve(work()), reject }) > 1) return;
      this.#source?.pause();
      this.#quota.schedule(this);
    });
  }
}
