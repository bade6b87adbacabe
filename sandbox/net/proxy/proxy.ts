// Serves the connections that a jail makes: to the proxy, as HTTP or CONNECT, or to a named loopback port.
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { type Duplex, duplexPair } from "node:stream";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { parseHostRule, showTarget, type Target, targetOf } from "../hosts.ts";
import { serveWithCredentials } from "../packages/credentials.ts";
import { hasClearEnd, TUNNEL_OPENED } from "../packages/headers.ts";
import { forward, upgradeHead } from "./plain-http.ts";
import { answerFor, ProxyError } from "./proxy-error.ts";
import type { Route } from "./route.ts";
import { splice } from "./splice.ts";

/** Decides on one of a connection's targets, and records that. It rejects with a `ProxyError` to refuse. */
export type RouteFinder = (target: Target, isPlainHttp: boolean) => Promise<Route>;

interface Client {
  routeTo: RouteFinder;
  onFailure(error: ProxyError): void;
  requests: number;
}

const HTTP_PORT = 80;
const MAX_NAME_CHARS = 253;

const clients = new WeakMap<Duplex, Client>();

/** It only reads the connections that it is handed, and listens nowhere. */
const server = createServer({ maxHeaderSize: SANDBOX_LIMITS.proxy_head_bytes, requireHostHeader: false })
  .on("request", (incoming: IncomingMessage) =>
    serveFirst(incoming.socket, async (routeTo) => {
      try {
        const { url, target } = addressOf(incoming);
        await forward(incoming, url, await routeTo(target, true));
      } catch (error) {
        incoming.unpipe().resume();
        throw error;
      }
    }),
  )
  .on("upgrade", (incoming: IncomingMessage, socket: Duplex, early: Buffer) =>
    serveFirst(socket, async (routeTo) => {
      const { url, target } = addressOf(incoming);
      const far = await (await routeTo(target, true)).openTunnel();
      far.write(Buffer.concat([upgradeHead(incoming, url), early]));
      splice(socket, far);
    }),
  )
  .on("connect", ({ url = "" }: IncomingMessage, socket: Duplex, early: Buffer) => {
    if (early.length > 0) socket.unshift(early);
    serveFirst(socket, async (routeTo) => {
      const target = checkedTarget(url);
      const route = await routeTo(target, target.port === HTTP_PORT);
      if (!route.isInJail && serveWithCredentials(socket, target, () => route.openTunnel())) return;
      const far = await route.openTunnel();
      socket.write(TUNNEL_OPENED);
      splice(socket, far);
    });
  })
  .on("clientError", ({ code }: NodeJS.ErrnoException, socket: Duplex) => {
    const error =
      code === "HPE_HEADER_OVERFLOW"
        ? new ProxyError(431, `a request's headers are limited to ${SANDBOX_LIMITS.proxy_head_bytes} bytes.`)
        : new ProxyError(400, "this is an HTTP proxy, and that was not an HTTP request.");
    if (clients.get(socket)?.requests) socket.destroy();
    else refuse(socket, error);
  });

function checkedTarget(text: string): Target {
  const { host = "", port, isWildcard } = parseHostRule(text) ?? {};
  if (port === undefined || isWildcard || host.length > MAX_NAME_CHARS)
    throw new ProxyError(400, "the request names no valid host and port.");
  return { host, port };
}

function addressOf(incoming: IncomingMessage): { url: URL; target: Target } {
  const url = URL.parse((incoming.url ?? "").replace(/^ws:/, "http:"));
  if (url?.protocol !== "http:")
    throw new ProxyError(400, "this proxy takes a whole http:// address, or CONNECT for anything else.");
  if (!hasClearEnd(incoming))
    throw new ProxyError(400, "a request's Transfer-Encoding can only be chunked, and needs HTTP/1.1.");
  return { url, target: checkedTarget(showTarget(targetOf(url))) };
}

/** The first answer ends a connection. A client that has sent more requests ahead then sends them again. */
function serveFirst(socket: Duplex, serve: (routeTo: RouteFinder) => Promise<void>): void {
  const client = clients.get(socket);
  if (!client || ++client.requests > SANDBOX_LIMITS.proxy_pipelined_requests) socket.destroy();
  else if (client.requests === 1)
    serve(client.routeTo).catch((error) => {
      if (socket.writable && error instanceof ProxyError) client.onFailure(error);
      refuse(socket, error);
    });
}

/** Answers with the reason and ends the connection. Unread input would make the kernel drop the answer. */
export function refuse(socket: Duplex, error: unknown): void {
  if (socket.writable) socket.end(answerFor(error));
  socket.resume();
}

export function serveProxy(socket: Socket, routeTo: RouteFinder, onFailure: Client["onFailure"]): void {
  clients.set(socket, { routeTo, onFailure, requests: 0 });
  server.emit("connection", socket);
}

/** Joins a connection to the one target that its port stands for. A failure can only be told by closing it. */
export async function servePort(socket: Socket, target: Target, routeTo: RouteFinder): Promise<void> {
  try {
    const route = await routeTo(target, false);
    const [near, tunnel] = duplexPair();
    if (!serveWithCredentials(tunnel, target, () => route.openTunnel()))
      return splice(socket, await route.openTunnel());
    // A registry on the loopback. The first thing in the tunnel is the answer to a CONNECT, which this client never sent.
    await once(near, "readable");
    near.read();
    socket.on("close", () => tunnel.destroy());
    tunnel.on("close", () => socket.destroySoon());
    splice(socket, near);
  } catch {
    if (!socket.destroyed) socket.resetAndDestroy();
  }
}
