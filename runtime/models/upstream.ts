// A request's way to its provider: the address, the headers and the key.
import { type Agent, type IncomingHttpHeaders, type IncomingMessage, request } from "node:http";
import { LRUCache } from "lru-cache";
import { outwardAgent } from "../../sandbox/net/outward-agent.ts";
import { LIMITS } from "../base/limits.ts";
import { VERSION } from "./apis/routes.ts";
import type { Provider } from "./providers.ts";

/** The client's request, without its body. */
export interface Head {
  method: string;
  /** What follows /models/NAME. */
  path: string;
  query: string;
  headers: IncomingHttpHeaders;
}

export interface Sending {
  answer: Promise<IncomingMessage>;
  /** False for as long as the provider cannot have the whole request. */
  wasSent: boolean;
}

// Only these pass. Others could change the route, or take the usage out of the reply.
const PASSED_HEADERS =
  /^(accept|user-agent|(anthropic|openai|x-stainless|x-claude-code|x-codex|x-openai)-.*|x-goog-api-client|x-app|originator|(session|thread)[-_]id|x-client-request-id|idempotency-key|http-referer|x-title|trace(parent|state))$/;
const PASSED_QUERY = /^(alt|beta|api-version|client_version|limit|after_id|before_id|page_?(size|token))$/i;

const KEY_HEADERS = { anthropic: "x-api-key", gemini: "x-goog-api-key", openai: undefined };

function keyHeader({ api, key, bearer }: Provider): Record<string, string> {
  if (key === "") return {};
  const name = bearer ? undefined : KEY_HEADERS[api];
  return name ? { [name]: key } : { authorization: `Bearer ${key}` };
}

function pathAt({ pathname }: URL, { api }: Provider, { path, query }: Head): string {
  const base = pathname.replace(/\/+$/, "");
  // OpenAI's base URL has the version in it, and a client may add that or not.
  const rest = api === "openai" && /\/v\d/.test(base) ? path.replace(VERSION, "") : path;
  const passed = new URLSearchParams(
    [...new URLSearchParams(query)].filter(([name]) => PASSED_QUERY.test(name)),
  );
  return base + rest + (passed.size > 0 ? `?${passed}` : "");
}

const AGENTS = 100;
/** By origin. One that is dropped closes its connections as they fall idle. */
const agents = new LRUCache<string, Agent>({
  max: AGENTS,
  memoMethod: (origin) => outwardAgent(new URL(origin)),
});

export function send(provider: Provider, head: Head, body: Buffer | undefined, signal: AbortSignal): Sending {
  const url = new URL(provider.url);
  const outgoing = request({
    agent: agents.memo(url.origin),
    method: head.method,
    path: pathAt(url, provider, head),
    headers: {
      ...Object.fromEntries(Object.entries(head.headers).filter(([name]) => PASSED_HEADERS.test(name))),
      ...(body && { "content-type": "application/json", "content-length": body.length }),
      ...keyHeader(provider),
      host: url.host,
      "accept-encoding": "identity",
    },
    timeout: LIMITS.model_silence_ms,
    signal,
  });
  const { promise: answer, resolve, reject } = Promise.withResolvers<IncomingMessage>();
  const sending = { answer, wasSent: false };
  // A request that still waits for its connection would report the abort only once it has one.
  const onAbort = (): void => reject(signal.reason);
  signal.addEventListener("abort", onAbort);
  outgoing
    .on("response", resolve)
    .on("error", reject)
    .on("close", () => signal.removeEventListener("abort", onAbort))
    .on("timeout", () => outgoing.destroy(new Error(`it sent nothing for ${LIMITS.model_silence_ms} ms`)))
    .on("finish", () => {
      sending.wasSent = outgoing.socket?.errored === null;
    })
    .end(body);
  return sending;
}
