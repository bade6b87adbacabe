import pLimit from "p-limit";
import { LIMITS } from "../base/limits.ts";
import { ModelError } from "./model-error.ts";

/** One open request's share of its session's limits. */
export interface Share extends Disposable {
  /** Throws if the session has no room for them. */
  addBytes(bytes: number): void;
  /** The request's body is no longer in memory. */
  freeBytes(): void;
  /** Runs one such piece of work at a time for the session. */
  inTurn<Result>(work: () => Promise<Result>): Promise<Result>;
}

const tooMany = (what: string): ModelError =>
  new ModelError(429, "too_many_requests", `The session has ${what}. Wait for some to end.`);

/** Bounds each session's open requests to models, and the memory that their bodies take. */
export class RequestQuota {
  readonly #used = new Map<string, { requests: number; bytes: number; inTurn: Share["inTurn"] }>();

  take(session: string): Share {
    const { model_requests_per_session, model_request_bytes_per_session } = LIMITS;
    const used = this.#used.get(session) ?? { requests: 0, bytes: 0, inTurn: pLimit(1) };
    if (used.requests >= model_requests_per_session)
      throw tooMany(`${model_requests_per_session} requests to models open`);
    this.#used.set(session, used);
    used.requests++;
    let own = 0;
    const addBytes = (bytes: number): void => {
      if (used.bytes + bytes > model_request_bytes_per_session)
        throw tooMany(`${model_request_bytes_per_session} bytes of requests that wait for a model`);
      used.bytes += bytes;
      own += bytes;
    };
    return {
      addBytes,
      freeBytes: () => addBytes(-own),
      inTurn: used.inTurn,
      [Symbol.dispose]: () => {
        addBytes(-own);
        if (--used.requests === 0) this.#used.delete(session);
      },
    };
  }
}
