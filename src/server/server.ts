import { once } from "node:events";
import { type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import { LRUCache } from "lru-cache";
import { WebSocketServer } from "ws";
import { messageOf } from "../../runtime/base/errors.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import type { Presence } from "../../runtime/sessions/presence.ts";
import { type Authenticate, assertLocal, HttpError } from "./access.ts";
import { type AttachEndpoint, isForAttach } from "./attach.ts";
import { RpcConnection, type RpcServices } from "./connection.ts";
import { HttpServer } from "./http-server.ts";
import type { McpEndpoint } from "./mcp-endpoint.ts";
import { isForModels, type ModelEndpoint, modelTokenIn, NO_WEBSOCKET } from "./models.ts";
import { TokenQuota } from "./token-quota.ts";
import type { Logins } from "./web/logins.ts";
import { WebRoutes } from "./web/routes.ts";

const DEFAULT_PORT = 7433;
const CLOSE_GRACE_MS = 500;

export interface Listener {
  /** Resolves with the WebSocket's address. */
  bind(port: number | undefined): Promise<string>;
  /** Starts serving. Until then every request is answered with 503. */
  open(): void;
  /** Closes the WebSockets and MCP streams of a session that has been revoked. */
  disconnect(session: string): void;
  close(): Promise<void>;
}

export function createListener(
  rpc: RpcServices,
  authenticate: Authenticate,
  logins: Logins,
  attach: AttachEndpoint,
  models: ModelEndpoint,
  presence: Presence,
): Listener {
  const connections = new Set<RpcConnection>();
  const quotas = new LRUCache<string, TokenQuota>({
    max: LIMITS.cached_rows,
    memoMethod: () => new TokenQuota(),
  });
  const quotaOf = (session: string | undefined): TokenQuota => quotas.memo(session ?? "operator");
  // A frame somewhat over the limit is still read, so that it can be answered with an error. A far larger one
  // closes the connection.
  const sockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    autoPong: false,
    maxPayload: LIMITS.frame_bytes * 4,
  });
  let isOpen = false;
  const web = new WebRoutes(rpc.dispatch, authenticate, logins, () => isOpen);

  function admit(request: IncomingMessage): string | undefined {
    assertLocal(request);
    if (isForModels(request)) throw NO_WEBSOCKET;
    if (request.url?.split("?")[0] !== "/rpc") throw new HttpError(404, "The WebSocket is at /rpc.");
    if (!isOpen) throw new HttpError(503, "The daemon is starting or stopping.");
    const session = logins.admits(request) ? undefined : authenticate(request);
    // At the overall limit, the operator and a session without a connection can still connect.
    const isCrowded = session !== undefined && connections.size >= LIMITS.connections;
    assertRoomFor(session, isCrowded ? 1 : LIMITS.connections_per_token);
    return session;
  }

  function assertRoomFor(session: string | undefined, most: number): void {
    if (quotaOf(session).holders.size >= most)
      throw new HttpError(429, "Too many connections are open. Close some.");
  }

  let mcp: Promise<McpEndpoint> | undefined;
  async function serveMcp(request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      assertLocal(request);
      if (!isOpen) throw new HttpError(503, "The daemon is starting or stopping.");
      const session = authenticate(request);
      if (session === undefined)
        throw new HttpError(403, "/mcp takes a session's token: toolward session create");
      assertRoomFor(session, LIMITS.connections_per_token);
      presence.noteRequest(session);
      server.countAgainst(quotaOf(session), request, response);
      // The MCP SDK is large, so it is loaded at first use.
      mcp ??= import("./mcp-endpoint.ts").then(({ McpEndpoint }) => new McpEndpoint(rpc.dispatch, quotaOf));
      await (await mcp).serve(session, request, response);
    } catch (error) {
      if (!response.headersSent)
        response.writeHead(error instanceof HttpError ? error.status : 500, {
          "content-type": "text/plain",
        });
      response.end(`${messageOf(error)}\n`);
    }
  }

  function serveModels(request: IncomingMessage, response: ServerResponse): void {
    try {
      assertLocal(request);
      if (!isOpen) throw new HttpError(503, "The daemon is starting or stopping.");
      const token = modelTokenIn(request);
      if (!token) throw new HttpError(401, "Send a session's token as the API key: toolward session create");
      const session = authenticate(request, token);
      if (session === undefined)
        throw new HttpError(403, "/models takes a session's token: toolward session create");
      presence.noteRequest(session);
      server.markAuthenticatedUntilAnswered(request, response);
      void models.serve({ session }, request, response);
    } catch (error) {
      models.refuse(error, request, response);
    }
  }

  const server = new HttpServer((request, response) => {
    if (isForModels(request)) return serveModels(request, response);
    if (web.serve(request, response)) return;
    if (request.url?.split("?")[0] === "/mcp") return void serveMcp(request, response);
    let refusal = new HttpError(426, "This is a WebSocket endpoint.");
    try {
      admit(request);
    } catch (error) {
      if (error instanceof HttpError) refusal = error;
    }
    response.writeHead(refusal.status, { "content-type": "text/plain" }).end(`${refusal.message}\n`);
  });
  const { http } = server;
  http.on("upgrade", (request: IncomingMessage, stream: Duplex, head: Buffer) => {
    stream.on("error", () => stream.destroy());
    try {
      if (isForAttach(request)) {
        attach.upgrade(request, stream, head);
        return server.markAuthenticated(stream);
      }
      const session = admit(request);
      sockets.handleUpgrade(request, stream, head, (socket) => {
        server.markAuthenticated(stream);
        const connection = new RpcConnection(rpc, session, quotaOf(session), socket, stream);
        connections.add(connection);
        socket.on("close", () => connections.delete(connection));
        if (session !== undefined) socket.once("close", presence.enter(session));
      });
    } catch (error) {
      refuseUpgrade(stream, error instanceof HttpError ? error.status : 500, messageOf(error));
    }
  });

  return {
    async bind(port) {
      await bind(http, port);
      return `ws://127.0.0.1:${(http.address() as AddressInfo).port}/rpc`;
    },
    open() {
      isOpen = true;
    },
    disconnect(session) {
      for (const connection of connections)
        if (connection.caller.session === session) connection.close(1008, "This session is revoked.");
      mcp?.then((endpoint) => endpoint.disconnect(session)).catch(() => {});
    },
    async close() {
      isOpen = false;
      const closed = new Promise((resolve) => http.close(resolve));
      http.closeAllConnections();
      for (const connection of connections) connection.close(1001, "The daemon is stopping.");
      const force = setTimeout(() => {
        for (const connection of connections) connection.terminate();
        attach.close();
      }, CLOSE_GRACE_MS);
      await closed;
      clearTimeout(force);
    },
  };
}

/** Fails if a port that the user chose is taken. If the default port is taken, picks any free one. */
async function bind(http: Server, port: number | undefined): Promise<void> {
  try {
    await once(http.listen(port ?? DEFAULT_PORT, "127.0.0.1"), "listening");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    if (port !== undefined) throw new Error(`Port ${port} is in use. Choose another, or pass --port 0.`);
    await bind(http, 0);
  }
}

function refuseUpgrade(stream: Duplex, status: number, message: string): void {
  const headers = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    "Connection: close",
    "Content-Type: text/plain",
  ];
  stream.end([...headers, `Content-Length: ${Buffer.byteLength(message)}`, "", message].join("\r\n"), () =>
    stream.destroy(),
  );
}
