import { performance } from "node:perf_hooks";
import { LIMITS } from "../../runtime/base/limits.ts";

/** A WebSocket or a request to /mcp, whose buffers count against its token's quota. */
export interface BufferHolder {
  /** The size of its requests, including partly received ones, and of the answers that it has not read. */
  readonly heldBytes: number;
  terminate(): void;
}

/** Queued work that waits for the token's next time slice. */
export interface Backlog {
  readonly isEmpty: boolean;
  /** Starts the next piece of work. Returns false if none can start now. */
  startNext(): boolean;
}

const currentTurn = (): number => performance.nodeTiming.uvMetricsInfo.loopCount;

/**
 * Limits the event-loop time and the memory that one token takes, over all of its connections. Time is given
 * in slices: once a token has used one up, its work waits until other tokens' work has run.
 */
export class TokenQuota {
  /** How many of the token's requests are unanswered. */
  requests = 0;
  /** How many of the token's long reads are running. */
  longReads = 0;
  readonly holders = new Set<BufferHolder>();
  #spent_ms = 0;
  #sliceTurn = currentTurn();
  #isSliceScheduled = false;
  /** The backlog that has waited longest comes first. */
  readonly #backlogs = new Set<Backlog>();

  /** False from when the time slice is used up until the next turn of the event loop. */
  get hasTime(): boolean {
    if (this.#spent_ms < LIMITS.work_slice_ms) return true;
    // A slice that filled up over several turns has blocked nobody, so a new one begins at once.
    if (this.#sliceTurn === currentTurn()) return false;
    this.#beginSlice();
    return true;
  }

  /** Runs `work`, and counts its synchronous part against the time slice. */
  timed<Value>(work: () => Value): Value {
    const start_ms = performance.now();
    try {
      return work();
    } finally {
      this.#spent_ms += performance.now() - start_ms;
    }
  }

  /**
   * Uses up the time slice. Long reads and large answers run asynchronously, where `timed` cannot measure
   * them, so each costs a whole slice.
   */
  endSlice(): void {
    this.#spent_ms = Infinity;
  }

  /**
   * Gives the backlog a place in the next slice. Call it whenever its work may have become ready to start.
   */
  schedule(backlog: Backlog): void {
    this.#backlogs.add(backlog);
    if (this.#isSliceScheduled) return;
    this.#isSliceScheduled = true;
    setImmediate(() => this.#runSlice());
  }

  /** Closes the connections that hold the most bytes, until the rest fit the token's limit. */
  enforceByteLimit(): void {
    let bytes = 0;
    for (const holder of [...this.holders].sort((a, b) => a.heldBytes - b.heldBytes)) {
      bytes += holder.heldBytes;
      if (bytes <= LIMITS.held_bytes_per_token) continue;
      this.holders.delete(holder);
      holder.terminate();
    }
  }

  #beginSlice(): void {
    this.#spent_ms = 0;
    this.#sliceTurn = currentTurn();
  }

  #runSlice(): void {
    this.#isSliceScheduled = false;
    this.#beginSlice();
    for (const backlog of this.#backlogs) {
      while (this.hasTime && backlog.startNext());
      if (backlog.isEmpty || !this.hasTime) this.#backlogs.delete(backlog);
      if (this.hasTime) continue;
      this.schedule(backlog);
      return;
    }
  }
}
