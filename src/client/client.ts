import { backoffMs } from "../../runtime/base/backoff.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import type { MethodName, Params, Result } from "../../runtime/protocol/methods.ts";
import type { EventView, JobView } from "../../runtime/protocol/shapes.ts";
import { BusyMap } from "../../sandbox/base/busy-map.ts";
import { ToolwardError } from "./errors.ts";
import type { Dial, Link } from "./link.ts";
import { isSafeToResend, takesKey } from "./resending.ts";

export interface ClientOptions {
  /** How long to keep reconnecting after the connection is lost. Default: a minute. 0: not at all. */
  reconnect_ms?: number;
  /** Called when the connection is lost, when it is back, and when the client has closed for good. */
  onState?: (state: "offline" | "online" | "closed", error?: ToolwardError) => void;
}

/** The methods whose params may be left out. */
type Bare = { [Name in MethodName]: Record<never, never> extends Params<Name> ? Name : never }[MethodName];

interface Pending {
  id: number;
  method: MethodName;
  frame: string;
  wasSent: boolean;
  resolve(result: never): void;
  reject(error: ToolwardError): void;
}

interface Incoming {
  id?: number | null;
  result?: unknown;
  error?: { message: string; data?: { kind: string; faults?: ToolwardError["faults"] } };
  params?: EventView;
}

const DEFAULT_RECONNECT_MS = 60_000;
const RECONNECT_BACKOFF = { first_ms: 25, longest_ms: 1000 };

/** Refuses NaN and Infinity. JSON would send them as null, which for a spending cap means no cap. */
function finite(key: string, value: unknown): unknown {
  if (typeof value !== "number" || Number.isFinite(value)) return value;
  throw new ToolwardError("invalid_params", `${key}: expected a finite number, got ${value}`);
}

/**
 * A connection to the daemon that survives its restarts. It resends only requests that are safe to repeat.
 */
export class Client {
  readonly #dial: Dial;
  readonly #options: ClientOptions;
  readonly #pending = new BusyMap<number, Pending>();
  readonly #keyStem = crypto.randomUUID().replaceAll("-", "").slice(-16);
  #link: Link | undefined;
  #lastId = 0;
  #ended: ToolwardError | undefined;
  #subscription: { after: number; plan: string | undefined; onEvent: (event: EventView) => void } | undefined;

  private constructor(dial: Dial, options: ClientOptions) {
    this.#dial = dial;
    this.#options = options;
  }

  /** @internal Use `connect`. */
  static async open(dial: Dial, options: ClientOptions): Promise<Client> {
    const client = new Client(dial, options);
    await client.#connect();
    return client;
  }

  call<Name extends Bare>(method: Name): Promise<Result<Name>>;
  call<Name extends MethodName>(method: Name, params: Params<Name>): Promise<Result<Name>>;
  call(method: MethodName, given?: Record<string, unknown>): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#ended) throw this.#ended;
      const id = ++this.#lastId;
      let params = given ?? {};
      if (takesKey(method) && params.idempotency_key === undefined) {
        // The key starts with the time, so that the daemon appends to its index of keys, which is fastest.
        params = { ...params, idempotency_key: `${Date.now()}${this.#keyStem}${id}` };
      }
      const frame = JSON.stringify(
        { jsonrpc: "2.0", id, method, params },
        method === "job.submit" ? undefined : finite,
      );
      if (
        frame.length * 3 > LIMITS.frame_bytes &&
        new TextEncoder().encode(frame).length > LIMITS.frame_bytes
      ) {
        throw new ToolwardError(
          "limit_exceeded",
          `The request is larger than the limit of ${LIMITS.frame_bytes} bytes.`,
        );
      }
      this.#pending.set(id, { id, method, frame, wasSent: this.#link !== undefined, resolve, reject });
      this.#link?.send(frame);
    });
  }

  /** Submits a job and waits until it has ended, through any approval. */
  async run(params: Omit<Params<"job.submit">, "wait_ms">): Promise<JobView> {
    let job = await this.call("job.submit", params);
    while (job.ended_at === undefined)
      job = await this.call("job.get", { id: job.id, wait_ms: LIMITS.wait_ms });
    return job;
  }

  /**
   * Calls `onEvent` for each event after `after`, once and in order, across reconnections. A client can have
   * one subscription.
   */
  async subscribe(
    { after = 0, plan }: Params<"events.subscribe">,
    onEvent: (event: EventView) => void,
  ): Promise<void> {
    if (this.#subscription)
      throw new ToolwardError("conflict", "This client has a subscription. Connect another.");
    this.#subscription = { after, plan, onEvent };
    await this.call("events.subscribe", { after, plan }).catch((error: unknown) => {
      this.#subscription = undefined;
      throw error;
    });
  }

  close(): void {
    this.#end(new ToolwardError("closed", "The client was closed."));
  }

  [Symbol.dispose](): void {
    this.close();
  }

  async #connect(): Promise<void> {
    const link = await this.#dial({
      message: (text) => this.#receive(JSON.parse(text)),
      closed: () => this.#onLost(),
    });
    if (this.#ended) return link.close();
    this.#link = link;
    for (const pending of this.#pending.values()) {
      pending.wasSent = true;
      link.send(pending.frame);
    }
    if (this.#subscription) {
      const { after, plan } = this.#subscription;
      this.call("events.subscribe", { after, plan }).catch((error: ToolwardError) => this.#end(error));
    }
  }

  #receive({ id, result, error, params: event }: Incoming): void {
    const subscription = this.#subscription;
    if (event && subscription && event.seq > subscription.after && !this.#ended) {
      subscription.after = event.seq;
      subscription.onEvent(event);
    }
    const pending = this.#pending.get(id ?? 0);
    this.#pending.delete(id ?? 0);
    if (error)
      pending?.reject(
        new ToolwardError(error.data?.kind ?? "internal_error", error.message, error.data?.faults),
      );
    else pending?.resolve(result as never);
  }

  #onLost(): void {
    this.#link = undefined;
    if (this.#ended) return;
    for (const { id, method, wasSent, reject } of this.#pending.values()) {
      if (!wasSent || isSafeToResend(method)) continue;
      this.#pending.delete(id);
      reject(
        new ToolwardError(
          "connection_lost",
          `The connection was lost during ${method}, which may or may not have been done.`,
        ),
      );
    }
    this.#options.onState?.("offline");
    void this.#reconnect();
  }

  async #reconnect(): Promise<void> {
    const deadline_ms = Date.now() + (this.#options.reconnect_ms ?? DEFAULT_RECONNECT_MS);
    let failure = new ToolwardError("unreachable", "The connection to the daemon was lost.");
    for (let failures = 1; Date.now() < deadline_ms && failure.kind === "unreachable"; failures++) {
      await new Promise((resolve) => setTimeout(resolve, backoffMs(RECONNECT_BACKOFF, failures)));
      if (this.#ended) return;
      try {
        await this.#connect();
        if (!this.#ended) this.#options.onState?.("online");
        return;
      } catch (error) {
        failure = error instanceof ToolwardError ? error : new ToolwardError("unreachable", String(error));
      }
    }
    this.#end(failure);
  }

  #end(error: ToolwardError): void {
    if (this.#ended) return;
    this.#ended = error;
    this.#link?.close();
    for (const { reject } of this.#pending.values()) reject(error);
    this.#pending.clear();
    this.#options.onState?.("closed", error);
  }
}
