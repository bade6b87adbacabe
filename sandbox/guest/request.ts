// Turns the arguments of `ctx.fetch` into the request that the daemon is sent.
import { SANDBOX_LIMITS } from "../base/limits.ts";
import type { FetchInit } from "../contract/fetch-api.ts";
import { bytesIn, joinBytes, toBase64 } from "./bytes.ts";

export interface SentRequest extends Pick<FetchInit, "method" | "redirect"> {
  url: string;
  headers: string[][];
  body?: { data: string; encoding: string };
}

type Body = NonNullable<SentRequest["body"]> & { type?: string | null };

/** `instanceof` would make an isolate load the class. */
export const kindOf = (value: unknown): unknown => Object(value)[Symbol.toStringTag];

const asBase64 = (bytes: Uint8Array): Body => ({ data: toBase64(bytes), encoding: "base64" });

/** It stops just past the limit, for which the daemon refuses the request. */
async function readBody(
  stream: ReadableStream<Uint8Array> | null,
  signal: FetchInit["signal"],
): Promise<Body> {
  const chunks: Uint8Array[] = [];
  let room = SANDBOX_LIMITS.fetch_request_bytes + 1;
  for await (const chunk of stream ?? []) {
    signal?.throwIfAborted();
    if (!(chunk instanceof Uint8Array)) throw new TypeError("a body's stream must give Uint8Arrays");
    chunks.push(chunk.slice(0, room));
    room -= chunk.length;
    if (room <= 0) break;
  }
  return asBase64(joinBytes(chunks));
}

function encodeBody(body: NonNullable<FetchInit["body"]>, signal: FetchInit["signal"]): Body | Promise<Body> {
  if (typeof body === "string") return { data: body, encoding: "utf8", type: "text/plain;charset=UTF-8" };
  const bytes = bytesIn(body);
  if (bytes) return asBase64(bytes);
  if (body instanceof URLSearchParams)
    return { data: String(body), encoding: "utf8", type: "application/x-www-form-urlencoded;charset=UTF-8" };
  if (!(body instanceof Blob || body instanceof ReadableStream || body instanceof FormData))
    throw new TypeError(
      "a body is a string, bytes, URLSearchParams, FormData, a Blob or a stream; for JSON, use JSON.stringify",
    );
  const { body: stream, headers } = new Response(body);
  return readBody(stream, signal).then((read) => ({ ...read, type: headers.get("content-type") }));
}

/** A promise only if the body has to be read, so that most requests are sent before `ctx.fetch` returns. */
export function encodeRequest(url: string, init: FetchInit): SentRequest | Promise<SentRequest> {
  const { method, redirect, headers, body, signal } = init;
  const given = headers ?? {};
  const pairs = Symbol.iterator in given ? [...given] : Object.entries(given);
  const sent = pairs.map(([name, value]) => [String(name).toLowerCase(), String(value)]);
  const request = { url, method, redirect, headers: sent };
  if (body === undefined || body === null) return request;
  const withBody = ({ type, ...encoded }: Body): SentRequest => {
    if (type && !sent.some(([name]) => name === "content-type")) sent.push(["content-type", type]);
    return { ...request, body: encoded };
  };
  const encoded = encodeBody(body, signal);
  return encoded instanceof Promise ? encoded.then(withBody) : withBody(encoded);
}
