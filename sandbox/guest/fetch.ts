import { SANDBOX_LIMITS } from "../base/limits.ts";
import type { Fetch, FetchInit } from "../contract/fetch-api.ts";
import type { AttemptChannel } from "./attempt-channel.ts";
import { encodeRequest, kindOf, type SentRequest } from "./request.ts";
import { type FetchReply, responseOf, standardResponseOf } from "./response.ts";
import { Slots } from "./slots.ts";

/** The codes of failures that a retry may cure. */
const TRANSIENT_CODES = [
  "fetch_timeout",
  "ECONNREFUSED",
  "ECONNRESET",
  "ETIMEDOUT",
  "EAI_AGAIN",
  "UND_ERR_SOCKET",
];

/** Libraries know a failure of the network by this message, which is Node's, and may then try again. */
function asStandardError(error: unknown): never {
  const { code, retryable, stack } = Object(error);
  if (!TRANSIENT_CODES.includes(code)) throw error;
  throw Object.assign(new TypeError("fetch failed", { cause: error }), { code, retryable, stack });
}

/** One attempt's `ctx.fetch`. The daemon makes the requests. */
export function createFetch(attempt: AttemptChannel): Fetch {
  let lastId = 0;
  // Requests queue here and not in the daemon, so that one which is aborted while it waits is never sent.
  const slots = new Slots(SANDBOX_LIMITS.fetches_in_flight);

  async function send(id: number, request: SentRequest, signal: FetchInit["signal"]): Promise<FetchReply> {
    try {
      signal?.throwIfAborted();
      return await attempt.call("fetch", { id, ...request });
    } catch (error) {
      if (error instanceof Error && TRANSIENT_CODES.includes(Reflect.get(error, "code")))
        Object.assign(error, { retryable: true });
      throw error;
    }
  }

  async function exchange(url: string, init: FetchInit): Promise<FetchReply> {
    const { signal } = init;
    signal?.throwIfAborted();
    const id = ++lastId;
    const aborted = Promise.withResolvers<never>();
    const abort = (): void => {
      aborted.reject(signal?.reason);
      attempt.call("fetch.abort", { id }).catch(() => {});
    };
    signal?.addEventListener("abort", abort);
    try {
      const encoded = encodeRequest(url, init);
      const request = encoded instanceof Promise ? await Promise.race([encoded, aborted.promise]) : encoded;
      return await Promise.race([slots.run(async () => await send(id, request, signal)), aborted.promise]);
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }

  const onUnreadable = (): Promise<unknown> => attempt.call("fetch.unreadable", {}).catch(() => {});

  return (async (input: string | URL | Request, init?: FetchInit) => {
    if (kindOf(input) !== "Request")
      return responseOf(await exchange(String(input), init ?? {}), onUnreadable);
    const request = init ? new Request(input, init as RequestInit) : (input as Request);
    const reply = await exchange(request.url, request).catch(asStandardError);
    return standardResponseOf(reply, onUnreadable, request.method);
  }) as Fetch;
}
