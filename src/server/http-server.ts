// An HTTP server that bounds the sockets, time and memory of clients that flood or stall.
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { LIMITS } from "../../runtime/base/limits.ts";
import type { BufferHolder, TokenQuota } from "./token-quota.ts";

const STALL_CHECK_MS = 2000;

export class HttpServer {
  readonly http = createServer({
    maxHeaderSize: LIMITS.http_head_bytes,
    headersTimeout: LIMITS.http_stall_ms,
    requestTimeout: LIMITS.http_stall_ms,
    connectionsCheckingInterval: STALL_CHECK_MS,
  });
  /**
   * Sockets that have shown no token, oldest first. At the limit the oldest is closed, because refusing new
   * ones would let idle sockets lock everyone out.
   */
  readonly #anonymous = new Set<Duplex>();
  readonly #unanswered = new WeakMap<Duplex, number>();

  constructor(serve: RequestListener) {
    this.http.on("connection", (socket) => {
      this.#addAnonymous(socket);
      socket.on("close", () => this.#anonymous.delete(socket));
    });
    this.http.on("request", (request, response) => {
      const { socket } = request;
      if (this.#count(socket, 1) > LIMITS.pipelined_requests) socket.destroy();
      if (socket.destroyed) return;
      response.on("close", () => this.#count(socket, -1));
      // Only a response with unsent data counts as stalled. An idle event stream stays open.
      response.setTimeout(LIMITS.http_stall_ms, () => response.writableLength > 0 && socket.destroy());
      serve(request, response);
    });
  }

  /** Exempts the socket from the limit on anonymous sockets, since its token's limits now apply. */
  markAuthenticated(socket: Duplex): void {
    this.#anonymous.delete(socket);
  }

  /** Exempts a request's socket for as long as the request is open. Its handler must bound such requests. */
  markAuthenticatedUntilAnswered({ socket }: IncomingMessage, response: ServerResponse): void {
    this.markAuthenticated(socket);
    response.on("close", () => socket.destroyed || this.#addAnonymous(socket));
  }

  /** Counts a request against a token's quota until it ends. Its declared body counts before it arrives. */
  countAgainst(quota: TokenQuota, request: IncomingMessage, response: ServerResponse): void {
    const { socket, headers } = request;
    const declared = Number(headers["content-length"] ?? (headers["transfer-encoding"] ? Infinity : 0));
    const holder: BufferHolder = {
      get heldBytes() {
        const body = Math.min(declared, LIMITS.frame_bytes, request.complete ? socket.bytesRead : Infinity);
        return body + response.writableLength;
      },
      terminate: () => socket.destroy(),
    };
    const release = (): void => {
      socket.off("close", release);
      quota.holders.delete(holder);
      if (!socket.destroyed) this.#addAnonymous(socket);
    };
    // A pipelined response that waits behind another gets no `close` event when its socket closes.
    socket.on("close", release);
    response.on("close", release);
    this.markAuthenticated(socket);
    quota.holders.add(holder);
    quota.enforceByteLimit();
  }

  #addAnonymous(socket: Duplex): void {
    const [oldest] = this.#anonymous.add(socket);
    if (!oldest || this.#anonymous.size <= LIMITS.anonymous_sockets) return;
    this.#anonymous.delete(oldest);
    oldest.destroy();
  }

  #count(socket: Duplex, change: 1 | -1): number {
    const count = (this.#unanswered.get(socket) ?? 0) + change;
    this.#unanswered.set(socket, count);
    return count;
  }
}
