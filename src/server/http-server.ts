// An HTTP server on which no client, however slow or hasty, takes more than its part.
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
  /** Oldest first. These make way for new ones, since to refuse the new would shut everyone out. */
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
      // A stream that is merely quiet may stay.
      response.setTimeout(LIMITS.http_stall_ms, () => response.writableLength > 0 && socket.destroy());
      serve(request, response);
    });
  }

  /** From here on, a token answers for the socket. */
  markAuthenticated(socket: Duplex): void {
    this.#anonymous.delete(socket);
  }

  /** The same, for as long as this request lasts. Its body counts as held from the start. */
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
    // A response that waits behind another is not told when its socket closes.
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
