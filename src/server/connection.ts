import type { Duplex } from "node:stream";
import type { Logger } from "pino";
import type { WebSocket } from "ws";
import type { Caller } from "../../runtime/api/caller.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import type { AuditLog, EventFilters } from "../../runtime/store/audit/audit-log.ts";
import { corkedSender } from "../../sandbox/base/corked.ts";
import { newCaller } from "./caller.ts";
import type { Dispatch } from "./dispatch.ts";
import { RpcResponder } from "./json-rpc.ts";
import { PendingWaits } from "./pending-waits.ts";
import { RequestQueue } from "./request-queue.ts";
import { type Subscriber, Subscription } from "./subscription.ts";
import type { BufferHolder, TokenQuota } from "./token-quota.ts";

export interface RpcServices {
  dispatch: Dispatch;
  audit: AuditLog;
  log: Logger;
}

/**
 * One client's WebSocket. While the client does not read its answers, its further requests are not started,
 * which bounds the memory that it can take.
 */
export class RpcConnection implements Subscriber, BufferHolder {
  readonly caller: Caller;
  readonly queue: RequestQueue;
  /** True while the client has more unread output than the send buffer allows. */
  isCongested = false;
  readonly #audit: AuditLog;
  readonly #log: Logger;
  readonly #quota: TokenQuota;
  readonly #socket: WebSocket;
  readonly #stream: Duplex;
  readonly #write: (text: string) => void;
  readonly #waits = new PendingWaits();
  readonly #responder: RpcResponder;
  #subscription: Subscription | undefined;
  #unfinishedFrameBytes = 0;
  #requestBytes = 0;
  #control: { ping?: Buffer } | undefined;

  constructor(
    { dispatch, audit, log }: RpcServices,
    session: string | undefined,
    quota: TokenQuota,
    socket: WebSocket,
    stream: Duplex,
  ) {
    this.#audit = audit;
    this.#log = log;
    this.#quota = quota;
    this.#socket = socket;
    this.#stream = stream;
    this.#write = corkedSender(socket, stream);
    this.queue = new RequestQueue(quota, dispatch, this);
    this.caller = newCaller(session, this.#waits, {
      nextSlice: () => this.queue.nextSlice(),
      subscribe: (filters, after) => this.#subscribe(filters, after),
    });
    this.#responder = new RpcResponder(log, this);
    quota.holders.add(this);
    socket.on("message", (frame: Buffer) => void this.#serve(frame));
    socket.on("ping", (data) => this.#onControlFrame(data));
    socket.on("pong", () => this.#onControlFrame());
    socket.on("error", (err) => log.debug({ err }, "a connection broke"));
    socket.on("close", () => {
      quota.holders.delete(this);
      this.#subscription?.stop();
      this.queue.close();
      this.#waits.end();
    });
    stream.on("data", (chunk: Buffer) => {
      this.#unfinishedFrameBytes += chunk.length;
      this.#stayWithinQuota();
    });
    stream.on("drain", () => {
      this.isCongested = false;
      if (!this.queue.isEmpty) quota.schedule(this.queue);
    });
  }

  get heldBytes(): number {
    return this.#unfinishedFrameBytes + this.#requestBytes + this.#socket.bufferedAmount;
  }

  /** Adds to the bytes that are held in memory for this client. A negative number releases them. */
  hold(bytes: number): void {
    this.#requestBytes += bytes;
    this.#stayWithinQuota();
  }

  send(text: string): void {
    if (this.#socket.readyState !== this.#socket.OPEN) return;
    this.#write(text);
    this.#noteUnread();
  }

  /** Without compression `ws` queues nothing of its own, so these keep their place among its frames. */
  sendFrames(frames: Buffer): void {
    if (this.#socket.readyState !== this.#socket.OPEN) return;
    this.#stream.write(frames);
    this.#noteUnread();
  }

  pause(): void {
    this.#socket.pause();
  }

  resume(): void {
    this.#socket.resume();
  }

  close(code: number, reason: string): void {
    this.#socket.close(code, reason);
  }

  terminate(): void {
    this.#socket.terminate();
  }

  #subscribe(filters: EventFilters, after: number): void {
    this.#subscription?.stop();
    this.#subscription = new Subscription(this.#audit, this, filters, after);
  }

  async #serve(frame: Buffer): Promise<void> {
    this.#unfinishedFrameBytes = 0;
    this.#requestBytes += frame.length;
    try {
      const answer = await this.queue.run(() => this.#responder.answer(frame));
      if (answer !== undefined) this.send(answer);
    } catch (err) {
      this.#log.debug({ err }, "a frame was not answered");
    }
    this.#requestBytes -= frame.length;
  }

  /**
   * Pings and pongs are queued like requests, so that a flood of them cannot starve other clients. Of several
   * waiting pings, only the last needs a pong.
   */
  #onControlFrame(ping?: Buffer): void {
    const isWaiting = this.#control !== undefined;
    this.#control ??= {};
    if (ping) this.#control.ping = ping;
    if (isWaiting) return;
    const answer = (): void => {
      if (this.#control?.ping) this.#socket.pong(this.#control.ping);
      this.#control = undefined;
      this.#noteUnread();
    };
    this.queue.nextSlice().then(answer, () => {});
  }

  #noteUnread(): void {
    if (this.#socket.bufferedAmount <= LIMITS.send_buffer_bytes) return;
    this.isCongested = true;
    this.#quota.enforceByteLimit();
  }

  #stayWithinQuota(): void {
    if (this.heldBytes > LIMITS.send_buffer_bytes) this.#quota.enforceByteLimit();
  }
}
