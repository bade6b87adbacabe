// Builds what a fetch sends: first the tool's request, then the request that follows each redirect.
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { FetchError } from "./errors.ts";
import type { Header, Hop } from "./exchange.ts";
import { hasPlaceholder } from "./keyring.ts";

export interface FetchRequest extends Omit<Hop, "url"> {
  url: string;
  redirect: "follow" | "manual" | "error";
}

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;
/**
 * Headers that a tool may not set, which are dropped as on the web.
 * `host` could reach another site at a granted address.
 */
const RESERVED_HEADERS =
  /^(host|connection|keep-alive|upgrade|expect|te|trailer|content-length|(transfer|accept)-encoding|proxy-.*)$/;
const DEFAULT_HEADERS: Header[] = [
  ["accept", "*/*"],
  ["accept-encoding", "gzip, deflate, br"],
  ["user-agent", "toolward"],
];

export const isReadMethod = (method: string): boolean => method === "GET" || method === "HEAD";

const invalid = (message: string): FetchError => new FetchError("invalid_request", message);

/** Parses a request's URL or, with `base`, a redirect's location. */
export function parseUrl(text: string, base?: URL): URL {
  const refuse = (fault: string): FetchError =>
    base ? new FetchError("bad_response", `the redirect's URL ${fault}`) : invalid(`the URL ${fault}`);
  const url = URL.parse(text, base?.href);
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    throw refuse("must be whole, and start with http:// or https://");
  if (url.username || url.password) throw refuse("may hold no user name or password; use a header");
  url.hash = "";
  return url;
}

export function firstHop({ url, body, ...request }: FetchRequest): Hop {
  const { fetch_request_bytes, fetch_head_bytes } = SANDBOX_LIMITS;
  if (url.length + request.headers.flat().join("").length > fetch_head_bytes)
    throw new FetchError("request_too_large", `the URL and headers are limited to ${fetch_head_bytes} bytes`);
  if (body && body.length > fetch_request_bytes)
    throw new FetchError("request_too_large", `the request body is limited to ${fetch_request_bytes} bytes`);

  const method = request.method.toUpperCase();
  if (!TOKEN.test(method) || ["CONNECT", "TRACE", "TRACK"].includes(method))
    throw invalid(`${JSON.stringify(request.method)} is not a method that can be sent`);
  if (body && isReadMethod(method)) throw invalid(`a ${method} request cannot have a body`);

  const own = request.headers
    .map(([name, value]): Header => {
      if (!TOKEN.test(name)) throw invalid(`${JSON.stringify(name)} is not a header name`);
      if (!HEADER_VALUE.test(value.trim()))
        throw invalid(`the header ${name} holds a line break, or another character that a header cannot`);
      return [name.toLowerCase(), value.trim()];
    })
    .filter(([name]) => !RESERVED_HEADERS.test(name));
  const defaults = DEFAULT_HEADERS.filter(([name]) => !own.some(([given]) => given === name));
  return { url: parseUrl(url), method, headers: [...own, ...defaults], body };
}

/**
 * The request that follows a redirect, by the web's rules.
 * Also, a header with a secret never goes to another origin.
 */
export function redirected(hop: Hop, status: number, url: URL): Hop {
  const becomesGet = status === 303 ? !isReadMethod(hop.method) : status < 303 && hop.method === "POST";
  const headers = hop.headers.filter(([name, value]) => {
    if (becomesGet && name.startsWith("content-")) return false;
    const isCredential = name === "authorization" || name === "cookie" || hasPlaceholder(value);
    return !isCredential || url.origin === hop.url.origin;
  });
  return becomesGet ? { url, method: "GET", headers, body: undefined } : { ...hop, url, headers };
}
