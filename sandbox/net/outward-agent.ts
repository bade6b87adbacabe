// Connections of the daemon's own to a server that the operator has named, through the user's proxy if there is one.
import { once } from "node:events";
import { Agent } from "node:http";
import { connect, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { type Target, targetOf } from "./hosts.ts";
import { OutwardRoute } from "./proxy/route.ts";
import { upstreamProxyFor } from "./proxy/upstream-proxy.ts";

/** Below the five seconds after which many servers close an idle connection, so that no request meets the close. */
const IDLE_MS = 4000;

async function reach(target: Target, isPlainHttp: boolean, signal: AbortSignal): Promise<Socket> {
  const upstream = upstreamProxyFor(target, isPlainHttp);
  if (upstream) {
    const tunnel = await new OutwardRoute(target, [], upstream, signal).openTunnel();
    return Object.assign(tunnel, { allowHalfOpen: false });
  }
  // The keep-alive probes stop a router from forgetting a connection whose server thinks for minutes.
  const socket = connect({ ...target, noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 });
  return readied(socket, "connect", signal);
}

async function readied<Stream extends Duplex>(
  stream: Stream,
  event: string,
  signal: AbortSignal,
): Promise<Stream> {
  try {
    await once(
      stream.on("error", () => {}),
      event,
      { signal },
    );
    return stream;
  } catch (error) {
    stream.destroy();
    throw signal.aborted ? new Error(`no connection within ${SANDBOX_LIMITS.proxy_connect_ms} ms`) : error;
  }
}

async function open(origin: URL): Promise<Duplex> {
  const target = targetOf(origin);
  const isPlainHttp = origin.protocol === "http:";
  const signal = AbortSignal.timeout(SANDBOX_LIMITS.proxy_connect_ms);
  // Imported at first use, so that the daemon starts sooner.
  const tls = isPlainHttp ? undefined : await import("./packages/trusting-tls.ts");
  const socket = await reach(target, isPlainHttp, signal);
  return tls ? readied(tls.secured(socket, target.host), "secureConnect", signal) : socket;
}

/** An agent for `node:http`, also for an https origin. A request gets its socket only once the server has been reached and trusted. */
export function outwardAgent(origin: URL): Agent {
  const agent = new Agent({ keepAlive: true, timeout: IDLE_MS });
  agent.createConnection = (_, done) => {
    open(origin).then(
      (socket) => done?.(null, socket),
      (error) => done?.(error, undefined as never),
    );
    return undefined;
  };
  return agent;
}
