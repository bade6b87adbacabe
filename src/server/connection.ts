import type { Duplex } from "node:stream";
import type { Logger } from "pino";
import type { WebSocket } from "ws";
import type { Caller } from "../../runtime/api/caller.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import type { AuditLog, EventFilters } from "../../runtime/store/audit/audit-log.ts";
import { corkedSender } from "../../sandbox/base/corked.ts";
import type { Dispatch } from "./dispatch.ts";
import { RpcPeer } from "./json-rpc.ts";
import { Waits } from "./pending-waits.ts";
import { Line } from "./request-queue.ts";
import { type Outlet, Subscription } from "./subscription.ts";
import type { Holder, Share } from "./token-quota.ts";

export interface RpcServices {
  dispatch: Dispatch;
  audit: AuditLog;
  log: Logger;
}

/** One WebSocket. A peer that does not read is not served either, so what waits for it stays bounded. */
export class Connection implements Caller, Outlet, Holder {
  readonly session: string | undefined;
  readonly patience = new Waits();
  readonly line: Line;
  /** True while the peer has much still to read. */
  isCongested = false;
  readonly #audit: AuditLog;
  readonly #log: Logger;
  readonly #share: Share;
  readonly #socket: WebSocket;
  readonly #write: (text: string) => void;
  readonly #peer: RpcPeer;
  #subscription: Subscription | undefined;
  #unfinishedFrameBytes = 0;
  #requestBytes = 0;
  #control: { ping?: Buffer } | undefined;

  constructor(
    { dispatch, audit, log }: RpcServices,
    session: string | undefined,
    share: Share,
    socket: WebSocket,
    stream: Duplex,
  ) {
    this.#audit = audit;
    this.#log = log;
    this.session = session;
    this.#share = share;
    this.#socket = socket;
    this.#write = corkedSender(socket, stream);
    this.line = new Line(share, dispatch, this);
    this.#peer = new RpcPeer(log, this);
    share.holders.add(this);
    socket.on("message", (frame: Buffer) => void this.#serve(frame));
    socket.on("ping", (data) => this.#onControlFrame(data));
    socket.on("pong", () => this.#onControlFrame());
    socket.on("error", (err) => log.debug({ err }, "a connection broke"));
    socket.on("close", () => {
      share.holders.delete(this);
      this.#subscription?.stop();
      this.line.close();
      this.patience.end();
    });
    stream.on("data", (chunk: Buffer) => {
      this.#unfinishedFrameBytes += chunk.length;
      this.#stayWithinShare();
    });
    stream.on("drain", () => {
      this.isCongested = false;
      if (!this.line.isEmpty) share.attend(this.line);
    });
  }

  get heldBytes(): number {
    return this.#unfinishedFrameBytes + this.#requestBytes + this.#socket.bufferedAmount;
  }

  /** Counts bytes that are kept for the peer or, with a negative number, no longer are. */
  hold(bytes: number): void {
    this.#requestBytes += bytes;
    this.#stayWithinShare();
  }

  send(text: string): void {
    if (this.#socket.readyState !== this.#socket.OPEN) return;
    this.#write(text);
    this.#noteUnread();
  }

  turn(): Promise<void> {
    return this.line.turn();
  }

  subscribe(filters: EventFilters, after: number): void {
    this.#subscription?.stop();
    this.#subscription = new Subscription(this.#audit, this, filters, after);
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

  async #serve(frame: Buffer): Promise<void> {
    this.#unfinishedFrameBytes = 0;
    this.#requestBytes += frame.length;
    try {
      const answer = await this.line.run(() => this.#peer.answer(frame));
      if (answer !== undefined) this.send(answer);
    } catch (err) {
      this.#log.debug({ err }, "a frame was not answered");
    }
    this.#requestBytes -= frame.length;
  }

  /** Control frames wait for a turn like other work. Of pings that come together, only the last needs a pong. */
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
    this.turn().then(answer, () => {});
  }

  #noteUnread(): void {
    if (this.#socket.bufferedAmount <= LIMITS.send_buffer_bytes) return;
    this.isCongested = true;
    this.#share.trim();
  }

  #stayWithinShare(): void {
    if (this.heldBytes > LIMITS.send_buffer_bytes) this.#share.trim();
  }
}
