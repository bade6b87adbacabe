import { LIMITS } from "../base/limits.ts";
import { ModelError } from "./model-error.ts";

/** One open request's share of its session's limits. */
export interface Share extends Disposable {
  addBytes(bytes: number): void;
  /** The request's body is no longer in memory. */
  freeBytes(): void;
}

const tooMany = (what: string): ModelError =>
  new ModelError(429, "too_many_requests", `The session has ${what}. Wait for some to end.`);

/** Bounds each session's open requests to models, and the memory that their bodies take. */
export class RequestQuota {
  readonly #used = new Map<string, { requests: number; bytes: number }>();

  take(session: string): Share {
    const { model_requests_per_session: most, model_request_bytes_per_session: mostBytes } = LIMITS;
    const used = this.#used.get(session) ?? { requests: 0, bytes: 0 };
    if (used.requests >= most) throw tooMany(`${most} requests to models open`);
    this.#used.set(session, used);
    used.requests++;
    let own = 0;
    const addBytes = (bytes: number): void => {
      if (used.bytes + bytes > mostBytes)
        throw tooMany(`${mostBytes} bytes of requests that wait for a model`);
      used.bytes += bytes;
      own += bytes;
    };
    return {
      addBytes,
      freeBytes: () => addBytes(-own),
      [Symbol.dispose]: () => {
        addBytes(-own);
        if (--used.requests === 0) this.#used.delete(session);
      },
    };
  }
}
