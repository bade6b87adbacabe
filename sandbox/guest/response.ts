import { quoteInexactNumbers } from "../base/inexact-numbers.ts";
import type { FetchHeaders, FetchResponse } from "../contract/fetch-api.ts";
import { fromBase64 } from "./base64.ts";

/** The daemon's answer to a fetch. `body` is base64. */
export interface FetchReply extends Pick<FetchResponse, "status" | "statusText" | "url" | "redirected"> {
  headers: [name: string, value: string][];
  body: string;
}

function headersOf(pairs: FetchReply["headers"]): FetchHeaders {
  const all = (name: string): string[] => pairs.filter(([key]) => key === name).map(([, value]) => value);
  const names = [...new Set(pairs.map(([name]) => name))].sort();
  const joined = new Map(names.map((name) => [name, all(name).join(", ")]));
  return {
    get: (name) => joined.get(name.toLowerCase()) ?? null,
    has: (name) => joined.has(name.toLowerCase()),
    getSetCookie: () => all("set-cookie"),
    keys: () => joined.keys(),
    values: () => joined.values(),
    entries: () => joined.entries(),
    forEach(visit) {
      for (const [name, value] of joined) visit(value, name);
    },
    [Symbol.iterator]: () => joined.entries(),
  };
}

/**
 * Builds the response that a tool sees.
 * `onUnreadable` tells the daemon that a successful response was not valid JSON.
 */
export function responseOf(
  { headers, body, ...head }: FetchReply,
  onUnreadable: () => Promise<unknown>,
): FetchResponse {
  const ok = head.status >= 200 && head.status < 300;
  const text = async (): Promise<string> => new TextDecoder().decode(fromBase64(body));
  return {
    ...head,
    ok,
    headers: headersOf(headers),
    text,
    async json() {
      try {
        return JSON.parse(quoteInexactNumbers(await text()));
      } catch (error) {
        if (ok) await onUnreadable();
        throw error;
      }
    },
    bytes: async () => fromBase64(body),
    arrayBuffer: async () => fromBase64(body).buffer as ArrayBuffer,
  };
}
