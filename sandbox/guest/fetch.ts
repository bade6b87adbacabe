import { SANDBOX_LIMITS } from "../base/limits.ts";
import type { Fetch, FetchInit } from "../contract/fetch-api.ts";
import type { AttemptChannel } from "./attempt-channel.ts";
import { toBase64 } from "./base64.ts";
import { type FetchReply, responseOf } from "./response.ts";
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

function encodeBody(body: NonNullable<FetchInit["body"]>): { data: string; encoding: string; type?: string } {
  if (typeof body === "string") return { data: body, encoding: "utf8", type: "text/plain;charset=UTF-8" };
  if (body instanceof ArrayBuffer) return encodeBody(new Uint8Array(body));
  if (ArrayBuffer.isView(body))
    return {
      data: toBase64(new Uint8Array(body.buffer, body.byteOffset, body.byteLength)),
      encoding: "base64",
    };
  if (body instanceof URLSearchParams)
    return { data: String(body), encoding: "utf8", type: "application/x-www-form-urlencoded;charset=UTF-8" };
  throw new TypeError("a body is a string, bytes or URLSearchParams; for JSON, use JSON.stringify");
}

function encodeRequest(url: unknown, { method, redirect, headers, body }: FetchInit): object {
  const given = headers ?? {};
  const pairs = Symbol.iterator in given ? [...given] : Object.entries(given);
  const sent = pairs.map(([name, value]) => [String(name).toLowerCase(), String(value)]);
  const request = { url: String(url), method, redirect, headers: sent };
  if (body === undefined || body === null) return request;
  const { type, ...encoded } = encodeBody(body);
  if (type && !sent.some(([name]) => name === "content-type")) sent.push(["content-type", type]);
  return { ...request, body: encoded };
}

/** One attempt's `ctx.fetch`. The daemon makes the requests. */
export function createFetch(attempt: AttemptChannel): Fetch {
  let lastId = 0;
  // Requests queue here and not in the daemon, so that one which is aborted while it waits is never sent.
  const slots = new Slots(SANDBOX_LIMITS.fetches_in_flight);

  async function send(id: number, request: object, signal: FetchInit["signal"]): Promise<FetchReply> {
    try {
      signal?.throwIfAborted();
      return await attempt.call("fetch", { id, ...request });
    } catch (error) {
      if (error instanceof Error && TRANSIENT_CODES.includes(Reflect.get(error, "code")))
        Object.assign(error, { retryable: true });
      throw error;
    }
  }

  const onUnreadable = (): Promise<unknown> => attempt.call("fetch.unreadable", {}).catch(() => {});

  return async (url, init) => {
    const signal = init?.signal;
    signal?.throwIfAborted();
    const id = ++lastId;
    const request = encodeRequest(url, init ?? {});
    const aborted = Promise.withResolvers<never>();
    const abort = (): void => {
      aborted.reject(signal?.reason);
      attempt.call("fetch.abort", { id }).catch(() => {});
    };
    signal?.addEventListener("abort", abort);
    try {
      const sent = slots.run(async () => await send(id, request, signal));
      return responseOf(await Promise.race([sent, aborted.promise]), onUnreadable);
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  };
}
