import { quoteInexactNumbers } from "../base/inexact-numbers.ts";
import type { FetchHeaders, FetchResponse } from "../contract/fetch-api.ts";
import { fromBase64 } from "./bytes.ts";

/** The daemon's answer to a fetch. `body` is base64. */
export interface FetchReply extends Pick<FetchResponse, "status" | "statusText" | "url" | "redirected"> {
  headers: [name: string, value: string][];
  body: string;
}

const BODILESS_STATUSES = [204, 205, 304];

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

/** Tells the daemon that a successful response was not valid JSON. */
type OnUnreadable = () => Promise<unknown>;

const isOk = (status: number): boolean => status >= 200 && status < 300;

async function parsed<Value>(text: string, ok: boolean, onUnreadable: OnUnreadable): Promise<Value> {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (ok) await onUnreadable();
    throw error;
  }
}

/** A `Response` for a `Request`. What its constructor cannot set, or would refuse, is put on the object itself. */
export function standardResponseOf(reply: FetchReply, onUnreadable: OnUnreadable, method?: string): Response {
  const { headers, body, ...head } = reply;
  const ok = isOk(head.status);
  function asFetched(response: Response): Response {
    const own = {
      ...head,
      ok,
      type: "basic",
      clone: () => asFetched(Response.prototype.clone.call(response)),
      json: async () => await parsed(await response.text(), ok, onUnreadable),
    };
    for (const [name, value] of Object.entries(own))
      Object.defineProperty(response, name, { value, writable: true, configurable: true });
    return response;
  }
  const hasBody = method !== "HEAD" && !BODILESS_STATUSES.includes(head.status);
  return asFetched(new Response(hasBody ? fromBase64(body) : null, { headers }));
}

/** The response for a URL. It can be read again and again, and loads none of the web's classes until it must. */
export function responseOf(reply: FetchReply, onUnreadable: OnUnreadable): FetchResponse {
  const { headers, body, ...head } = reply;
  const ok = isOk(head.status);
  const text = async (): Promise<string> => new TextDecoder().decode(fromBase64(body));
  const standard = (): Response => standardResponseOf(reply, onUnreadable);
  let stream: FetchResponse["body"] | undefined;
  const response = {
    ...head,
    ok,
    headers: headersOf(headers),
    text,
    json: async <Value>() => await parsed<Value>(quoteInexactNumbers(await text()), ok, onUnreadable),
    bytes: async () => fromBase64(body),
    arrayBuffer: async () => fromBase64(body).buffer,
    blob: async () => await standard().blob(),
    formData: async () => await standard().formData(),
    clone: () => responseOf(reply, onUnreadable),
    get body() {
      stream ??= standard().body;
      return stream;
    },
  };
  // A tool may spread the response into its output.
  return Object.defineProperty(response, "body", { enumerable: false });
}
