// A server names the addresses of its authorization server itself. It must not use that to make the daemon
// send requests into the user's own network.
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { kindOf } from "./addresses.ts";
import { exchange } from "./exchange.ts";
import { checkedWay } from "./fetch.ts";
import { isLoopbackHost, targetOf } from "./hosts.ts";
import { firstHop } from "./request.ts";
import { systemResolver } from "./system-resolver.ts";

/** What the operator has written in the config. */
export interface NamedAddresses {
  server: URL;
  issuer: URL | undefined;
}

const EMPTY_STATUSES = [204, 205, 304];

const isOnLoopback = (url: URL): boolean => isLoopbackHost(targetOf(url).host);

/** A server on this machine may have its authorization server at another port. */
const isNamed = (url: URL, { server, issuer }: NamedAddresses): boolean =>
  url.origin === server.origin ||
  url.origin === issuer?.origin ||
  (isOnLoopback(server) && isOnLoopback(url));

/** Throws unless a login may use this address, in the daemon or in the user's browser. */
export function assertMayLogInAt(url: URL, named: NamedAddresses): void {
  const isSafe = url.protocol === "https:" || (url.protocol === "http:" && isOnLoopback(url));
  if (!isSafe) throw new Error(`a login needs https, and was led to ${url.protocol}//${url.host}`);
  if (isOnLoopback(url) && !isNamed(url, named)) throw notPublic(url);
}

const notPublic = ({ origin }: URL): Error =>
  new Error(
    `the login was led to ${origin}, which is not a public address. If that is the right authorization server, name it in the config as oauth.issuer`,
  );

async function send(url: URL, init: RequestInit, named: NamedAddresses): Promise<Response> {
  assertMayLogInAt(url, named);
  const request = new Request(url, init);
  const body = request.body ? Buffer.from(await request.arrayBuffer()) : undefined;
  const hop = firstHop({
    url: url.href,
    method: request.method,
    headers: [...request.headers],
    body,
    redirect: "manual",
  });
  const isPermitted = (address: string): boolean => isNamed(url, named) || kindOf(address) === "public";
  const way = await checkedWay(url, systemResolver, isPermitted, () => notPublic(url));
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), SANDBOX_LIMITS.oauth_request_ms);
  try {
    const { status, headers, body: answer } = await exchange(hop, way, late.signal, () => true);
    return new Response(EMPTY_STATUSES.includes(status) ? null : new Uint8Array(answer), { status, headers });
  } catch (error) {
    const { code, message } = Object(error);
    throw new Error(
      `${url.origin} gave no answer (${late.signal.aborted ? "timed out" : (code ?? message)})`,
    );
  } finally {
    clearTimeout(timer);
  }
}

/** The `fetch` of a login. It reaches what the operator has named, and public addresses. It follows no redirect. */
export const authorizationFetch =
  (named: NamedAddresses) =>
  (url: string | URL, init: RequestInit = {}): Promise<Response> =>
    // The SDK takes any other error for a missing document, and would go on to guess.
    send(new URL(url), init, named).catch(({ message }: Error) => Promise.reject(new TypeError(message)));
