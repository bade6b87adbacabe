import { setImmediate as nextTurn } from "node:timers/promises";
import { LIMITS } from "../../runtime/base/limits.ts";
import type { AuditLog, EventFilters, LoggedEvent } from "../../runtime/store/audit/audit-log.ts";
import { eventJson } from "../../runtime/store/audit/chain.ts";
import { framesOf, notificationOf } from "./event-frames.ts";
import type { RequestQueue } from "./request-queue.ts";

/** How many events of the log a lagging subscriber scans before other work may run. */
const CATCH_UP_EVENTS = 5000;
const LIVE_COMMIT_CHARS = LIMITS.send_buffer_bytes / 4;

export interface Subscriber {
  send(text: string): void;
  sendFrames(frames: Buffer): void;
  readonly isCongested: boolean;
  readonly queue: RequestQueue;
  terminate(): void;
}

/**
 * Sends a client each audit event once and in order. It buffers nothing, and keeps only a position in the
 * log: a client that keeps up gets events as they are committed, and one that lags gets them from disk.
 */
export class Subscription {
  readonly #log: AuditLog;
  readonly #subscriber: Subscriber;
  readonly #filters: EventFilters;
  readonly #unlisten: () => void;
  #position: number;
  #isLive = false;
  #isStopped = false;

  constructor(log: AuditLog, subscriber: Subscriber, filters: EventFilters, after: number) {
    this.#log = log;
    this.#subscriber = subscriber;
    this.#filters = filters;
    this.#position = after;
    this.#unlisten = log.listen((events) => this.#onCommit(events));
    this.#fallBehind();
  }

  stop(): void {
    this.#isStopped = true;
    this.#unlisten();
  }

  #onCommit(events: LoggedEvent[]): void {
    if (!this.#isLive) return;
    const { session, plan } = this.#filters;
    const wanted = events.filter(
      ({ row }) =>
        row.seq > this.#position && (!session || row.session === session) && (!plan || row.plan === plan),
    );
    const chars = wanted.reduce((sum, { json }) => sum + json.length, 0);
    // A commit's events are sent in one piece, so a large commit is left to be read from disk as room comes free.
    if (this.#subscriber.isCongested || chars > LIVE_COMMIT_CHARS) {
      this.#fallBehind();
      return;
    }
    this.#position = Math.max(this.#position, this.#log.head.seq);
    if (wanted.length > 0)
      this.#subscriber.sendFrames(framesOf(wanted.length === events.length ? events : wanted));
  }

  #fallBehind(): void {
    this.#isLive = false;
    // If catching up fails, disconnect:
    // the client would otherwise wait on a stream that has silently stopped.
    this.#catchUp().catch(() => this.#subscriber.terminate());
  }

  async #catchUp(): Promise<void> {
    // Lets the answer to `events.subscribe` go out before the first event.
    await nextTurn();
    while (!this.#isStopped && this.#position < this.#log.head.seq)
      await this.#subscriber.queue.longRead(() => this.#sendStored());
    this.#isLive = true;
  }

  async #sendStored(): Promise<void> {
    const after = this.#position;
    const through = Math.min(this.#log.head.seq, after + CATCH_UP_EVENTS);
    if (this.#isStopped) return;
    for await (const row of this.#log.scan(this.#filters, { after, through })) {
      if (this.#isStopped || this.#subscriber.isCongested) return;
      this.#position = row.seq;
      this.#subscriber.send(notificationOf(eventJson(row)));
    }
    this.#position = through;
  }
}
