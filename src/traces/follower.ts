// Sends a span for each job that the stored audit log shows to have ended. So no job waits for the collector, and
// what it has not taken waits on disk.
import { setTimeout as sleep } from "node:timers/promises";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import type { Logger } from "pino";
import { backoffMs } from "../../runtime/base/backoff.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import { eventTypesWhere } from "../../runtime/protocol/events.ts";
import type { EventRow } from "../../runtime/store/audit/chain.ts";
import type { Store } from "../../runtime/store/store.ts";
import { pacer } from "../../sandbox/base/pacer.ts";
import { Collector } from "./collector.ts";
import type { TraceSettings } from "./settings.ts";
import { SpanMaker } from "./spans.ts";

const JOB_ENDS = eventTypesWhere(({ ends }) => ends === "job");
const POLL_MS = 1000;
const RESEND_BACKOFF = { first_ms: POLL_MS, longest_ms: LIMITS.trace_backoff_ms };
const WINDOW_EVENTS = 5000;

export class SpanFollower implements AsyncDisposable {
  readonly #store: Store;
  readonly #log: Logger;
  readonly #collector: Collector;
  readonly #spans: SpanMaker;
  /** The daemon is stopping: send what is left, without waiting for more. */
  readonly #draining = new AbortController();
  readonly #done: Promise<void>;
  /** The store may be closed from here on. */
  #isStopped = false;

  constructor(store: Store, log: Logger, settings: TraceSettings, start: number) {
    this.#store = store;
    this.#log = log;
    this.#collector = new Collector(settings);
    this.#spans = new SpanMaker(store.tracedJobs, settings);
    this.#done = this.#follow(start).catch((err) => log.error({ err }, "the export of traces has stopped"));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#draining.abort();
    await Promise.race([this.#done, sleep(LIMITS.trace_drain_ms, undefined, { ref: false })]);
    this.#isStopped = true;
  }

  async #follow(start: number): Promise<void> {
    const { audit, readers } = this.#store;
    for (let after = start, failures = 0; !this.#isStopped; ) {
      const isDraining = this.#draining.signal.aborted;
      const head = audit.head.seq;
      const through = Math.min(head, after + WINDOW_EVENTS);
      const ends = readers.eventsOfTypes(JOB_ENDS, after, through, LIMITS.trace_batch_spans);
      const isSent = await this.#send(ends);
      failures = isSent ? 0 : failures + 1;
      if (isSent) after = ends[LIMITS.trace_batch_spans - 1]?.seq ?? through;
      if (isSent && ends.length > 0 && !this.#isStopped)
        await this.#store.commitEventually(() => readers.move("traces", after));

      if (isSent && after < head) await sleep(0);
      else if (isDraining) return;
      else await this.#pause(isSent ? POLL_MS : backoffMs(RESEND_BACKOFF, failures));
    }
  }

  /** Resolves with false if the same events are to be tried again. */
  async #send(ends: EventRow[]): Promise<boolean> {
    const spans: ReadableSpan[] = [];
    const pace = pacer();
    for (const end of ends) {
      if (this.#isStopped) return false;
      const span = this.#spans.of(end);
      if (span) spans.push(span);
      await pace();
    }
    const failure = spans.length > 0 ? await this.#collector.send(spans) : undefined;
    if (!failure) return true;
    const { problem, isRefusal } = failure;
    const what = isRefusal
      ? "refused spans, which are dropped"
      : "did not take spans, which will be sent again";
    this.#log.warn({ problem, spans: spans.length }, `the collector ${what}`);
    return isRefusal;
  }

  async #pause(delay_ms: number): Promise<void> {
    await sleep(delay_ms, undefined, { signal: this.#draining.signal }).catch(() => {});
  }
}
