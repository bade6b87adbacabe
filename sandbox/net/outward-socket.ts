// Connections of the daemon's own, through the user's proxy if there is one.
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { pinnedLookup } from "./connecting.ts";
import { targetOf } from "./hosts.ts";
import { OutwardRoute } from "./proxy/route.ts";
import { type UpstreamProxy, upstreamProxyFor } from "./proxy/upstream-proxy.ts";

/** Keep-alive probes stop a router from forgetting a connection whose server thinks for minutes. */
const PROBE_MS = 30_000;

/** How an origin is reached. */
export interface Way {
  upstream: UpstreamProxy | undefined;
  /** Without a proxy, only these are tried, so DNS cannot change after they were checked. */
  addresses?: string[];
}

export const proxyFor = (url: URL): UpstreamProxy | undefined =>
  upstreamProxyFor(targetOf(url), url.protocol === "http:");

/** Plain HTTP is handed to a proxy request by request, since many allow tunnels only to port 443. */
const isRelayed = (url: URL, { upstream }: Way): boolean =>
  upstream !== undefined && url.protocol === "http:";

/** The path and the further headers of a request on a socket from `openSocket`. */
export function addressed(url: URL, way: Way): { path: string; headers: Record<string, string> } {
  const path = url.pathname + url.search;
  return isRelayed(url, way)
    ? { path: url.origin + path, headers: way.upstream?.headers ?? {} }
    : { path, headers: {} };
}

/** Resolves once the origin, or the proxy that relays to it, has been reached and trusted. */
export function openSocket(origin: URL, way: Way, signal: AbortSignal): Promise<Socket> {
  return isRelayed(origin, way)
    ? openAtProxy(origin, way, "openFirstHop", signal)
    : openTunnel(origin, way, signal);
}

/** A connection whose other end is the origin itself. */
export async function openTunnel(origin: URL, way: Way, signal: AbortSignal): Promise<Socket> {
  // Imported at first use, so that the daemon starts sooner.
  const tls = origin.protocol === "https:" ? await import("./packages/trusting-tls.ts") : undefined;
  const socket = await (way.upstream
    ? openAtProxy(origin, way, "openTunnel", signal)
    : openDirectly(origin, way, signal));
  return tls
    ? readied(tls.secured(socket, targetOf(origin).host) as Socket, "secureConnect", signal)
    : socket;
}

async function openAtProxy(
  origin: URL,
  { upstream }: Way,
  how: "openFirstHop" | "openTunnel",
  signal: AbortSignal,
): Promise<Socket> {
  const socket = await new OutwardRoute(targetOf(origin), [], upstream, signal)[how]();
  return Object.assign(socket.setKeepAlive(true, PROBE_MS), { allowHalfOpen: false });
}

function openDirectly(origin: URL, { addresses }: Way, signal: AbortSignal): Promise<Socket> {
  signal.throwIfAborted();
  const socket = connect({
    ...targetOf(origin),
    ...(addresses && { lookup: pinnedLookup(addresses), autoSelectFamily: true }),
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: PROBE_MS,
  });
  return readied(socket, "connect", signal);
}

async function readied(socket: Socket, event: string, signal: AbortSignal): Promise<Socket> {
  socket.on("error", () => {});
  try {
    await once(socket, event, { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    if (signal.reason?.name !== "TimeoutError") throw error;
    throw new Error(`no connection within ${SANDBOX_LIMITS.proxy_connect_ms} ms`);
  }
}
