import { performance } from "node:perf_hooks";
import { LIMITS } from "../../runtime/base/limits.ts";

/** A WebSocket, or a request to /mcp. */
export interface BufferHolder {
  /** Its requests, whole or not, and the answers that it has not read. */
  readonly heldBytes: number;
  terminate(): void;
}

export interface Backlog {
  readonly isEmpty: boolean;
  /** False if there is nothing that can start now. */
  startNext(): boolean;
}

const currentTurn = (): number => performance.nodeTiming.uvMetricsInfo.loopCount;

/** One token's share of the daemon's time and memory. More connections buy no more of either. */
export class TokenQuota {
  /** Those that have not been answered. */
  requests = 0;
  /** Those that are under way. */
  longReads = 0;
  readonly holders = new Set<BufferHolder>();
  #spent_ms = 0;
  #sliceTurn = currentTurn();
  #isSliceScheduled = false;
  /** The one that has waited longest comes first. */
  readonly #backlogs = new Set<Backlog>();

  /** False once a slice of work has been done, until other tokens have had a turn. */
  get hasTime(): boolean {
    if (this.#spent_ms < LIMITS.work_slice_ms) return true;
    // Small requests fill a slice only over many turns, and need not stop for it.
    if (this.#sliceTurn === currentTurn()) return false;
    this.#beginSlice();
    return true;
  }

  timed<Value>(work: () => Value): Value {
    const start_ms = performance.now();
    try {
      return work();
    } finally {
      this.#spent_ms += performance.now() - start_ms;
    }
  }

  /** For work whose time cannot be taken, because it goes on by itself. */
  endSlice(): void {
    this.#spent_ms = Infinity;
  }

  /** Called whenever something in the backlog may have become ready to start. */
  schedule(backlog: Backlog): void {
    this.#backlogs.add(backlog);
    if (this.#isSliceScheduled) return;
    this.#isSliceScheduled = true;
    setImmediate(() => this.#runSlice());
  }

  /** Ends the connections that hold most, until the rest fit. */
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
