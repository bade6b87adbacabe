// Carries out one `ctx.fetch`. The request and each redirect are checked against the grants, and secrets are
// scrubbed from all that comes back.
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { firstError } from "./connecting.ts";
import { FetchError, FetchRefusal } from "./errors.ts";
import { exchange, type Header, type Hop, type HopResponse, responseTooLarge, valuesOf } from "./exchange.ts";
import { covers, fixedAddresses, type HostRule, mayConnect, showTarget, targetOf } from "./hosts.ts";
import type { Keyring } from "./keyring.ts";
import { proxyFor, type Way } from "./outward-socket.ts";
import { type FetchRequest, firstHop, isReadMethod, parseUrl, redirected } from "./request.ts";

export interface FetchSettings {
  hosts: HostRule[];
  /** Added to the message that refuses a host. It says what is granted, and how to grant more. */
  remedy: string;
  /** Whether methods other than GET and HEAD are allowed. */
  mayChange: boolean;
  keyring: Keyring;
  resolve(name: string): Promise<string[]>;
  timeout_ms: number;
  signal: AbortSignal;
  /** Called when a connection is made. From then on, the server may have acted on the request. */
  onConnected?(): void;
}

export interface FetchedResponse extends HopResponse {
  url: string;
  redirected: boolean;
}

const REDIRECTS = [301, 302, 303, 307, 308];
/** Headers with which many servers let a request override its method. */
const METHOD_OVERRIDE = /^x[-_](http[-_]method|(http[-_])?method[-_]override)$/;

export async function guardedFetch(request: FetchRequest, terms: FetchSettings): Promise<FetchedResponse> {
  const { keyring, timeout_ms } = terms;
  const ending = new AbortController();
  const signal = AbortSignal.any([terms.signal, ending.signal]);
  // A DNS lookup cannot be aborted, so this promise lets the fetch reject without waiting for it.
  const stopped = new Promise<never>((_, reject) => {
    // Node never frees a combined signal that still has a listener, even once it has aborted.
    signal.addEventListener("abort", () => reject(signal.reason), { once: true });
  });
  const timer = setTimeout(() => {
    ending.abort(new FetchError("fetch_timeout", `there was no whole response within ${timeout_ms} ms`));
  }, timeout_ms);
  try {
    return scrubbed(await Promise.race([follow(request, { ...terms, signal }), stopped]), keyring);
  } catch (error) {
    throw scrubbedError(error, keyring);
  } finally {
    clearTimeout(timer);
    ending.abort();
  }
}

async function follow(request: FetchRequest, terms: FetchSettings): Promise<FetchedResponse> {
  const { keyring, signal } = terms;
  const locationOf = ({ status, headers }: Omit<HopResponse, "body">): string | undefined =>
    request.redirect !== "manual" && REDIRECTS.includes(status)
      ? valuesOf(headers, "location")[0]
      : undefined;

  let hop = firstHop(request);
  for (let redirects = 0; redirects <= SANDBOX_LIMITS.fetch_redirects; redirects++) {
    signal.throwIfAborted();
    const { url } = hop;
    assertGranted(hop, terms, redirects > 0);
    keyring.visit(url);
    const headers = hop.headers.map(([name, value]): Header => [name, keyring.fill(value, url)]);
    const way = await permittedWay(url, terms);
    const response = await exchange(
      { ...hop, headers },
      way,
      signal,
      (head) => !locationOf(head),
      terms.onConnected,
    );

    const location = locationOf(response);
    if (!location) return { ...response, url: url.href, redirected: redirects > 0 };
    if (request.redirect === "error")
      throw new FetchError("redirected", `${url.origin} answered with a redirect, and redirect is "error"`);
    // Header values arrive with one character for each byte, and an unescaped location is UTF-8.
    const next = parseUrl(Buffer.from(location, "latin1").toString(), url);
    keyring.assertNotCarried(location, next);
    hop = redirected(hop, response.status, next);
  }
  throw new FetchError(
    "too_many_redirects",
    `there were more than ${SANDBOX_LIMITS.fetch_redirects} redirects`,
  );
}

function assertGranted({ url, method, headers }: Hop, terms: FetchSettings, isRedirect: boolean): void {
  const target = targetOf(url);
  if (!covers(terms.hosts, target)) {
    const what = `${isRedirect ? "the redirect to " : ""}${showTarget(target)}`;
    throw new FetchRefusal("grants.network", `${what} is not granted (grants.network). ${terms.remedy}`);
  }
  const overrides = headers.filter(([name]) => METHOD_OVERRIDE.test(name)).map(([, value]) => value);
  const change = [method, ...overrides].find((it) => !isReadMethod(it));
  if (change !== undefined && !terms.mayChange)
    throw new FetchRefusal("effect", `${change} needs effect: external; other tools may only GET and HEAD`);
}

function permittedWay(url: URL, terms: FetchSettings): Promise<Required<Way>> {
  const { host, port } = targetOf(url);
  const refuse = (found: string[]): Error =>
    new FetchRefusal(
      "grants.network",
      `${host} leads to ${found.join(", ")}, and an address that is not public needs a grant of its own (grants.network). ${terms.remedy}`,
    );
  return checkedWay(url, terms.resolve, (address) => mayConnect(terms.hosts, address, port), refuse);
}

/**
 * Looks a host up, and keeps the permitted addresses.
 * A direct connection uses these, so DNS cannot change after the check.
 */
export async function checkedWay(
  url: URL,
  resolve: FetchSettings["resolve"],
  isPermitted: (address: string) => boolean,
  refuse: (found: string[]) => Error,
): Promise<Required<Way>> {
  const { host } = targetOf(url);
  const upstream = proxyFor(url);
  // Behind a proxy, often only that proxy can look names up.
  const found = fixedAddresses(host) ?? (await (upstream ? resolve(host).catch(() => []) : resolve(host)));
  const addresses = found.filter(isPermitted);
  // A proxy chooses among the addresses itself, so all must be permitted.
  if (upstream ? addresses.length < found.length : addresses.length === 0) throw refuse(found);
  return { upstream, addresses };
}

function scrubbed(fetched: FetchedResponse, keyring: Keyring): FetchedResponse {
  const body = keyring.scrubBytes(fetched.body);
  if (body.length > SANDBOX_LIMITS.fetch_response_bytes) throw responseTooLarge();
  return {
    ...fetched,
    url: keyring.scrub(fetched.url),
    statusText: keyring.scrub(fetched.statusText),
    headers: fetched.headers.map(([name, value]) => [keyring.scrub(name), keyring.scrub(value)]),
    body,
  };
}

/** Makes a new error without secrets. The original's stack, cause and fields may hold what the server sent. */
function scrubbedError(error: unknown, keyring: Keyring): Error {
  if (error instanceof FetchRefusal) return new FetchRefusal(error.rule, keyring.scrub(error.message));
  if (error instanceof FetchError) return new FetchError(error.code, keyring.scrub(error.message));
  const { code, message } = Object(firstError(error));
  return new FetchError(
    typeof code === "string" ? code : "network_error",
    keyring.scrub(`the request failed: ${message}`),
  );
}
