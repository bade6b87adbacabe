import { SANDBOX_LIMITS } from "../base/limits.ts";
import type { ToolCode } from "../contract/messages.ts";
import { residentMb } from "./rss.ts";

const BUSY_POLL_MS = 25;
const IDLE_POLL_MS = 1000;
/**
 * A full heap takes this much more memory from the system, for the young generation, code and fragmentation.
 */
const HEAP_TO_RSS = 1.5;

interface WatchedGuest {
  readonly tool: ToolCode;
  readonly isBusy: boolean;
}

interface WatchedHost {
  readonly pid: number | undefined;
  readonly guests: ReadonlyMap<number, WatchedGuest>;
}

const allowanceMb = (guests: Iterable<WatchedGuest>): number =>
  [...guests].reduce((sum, { tool }) => sum + tool.memory_mb * HEAP_TO_RSS, 0);

/**
 * Limits a host's memory from outside, because the limits inside it are soft and do not cover WebAssembly. A
 * host may not use more than all its guests are allowed together. Nor may it grow, since it was last idle, by
 * more than is allowed to the guests that have worked since then.
 */
export class MemoryWatch {
  rss_mb = 0;
  readonly #host: WatchedHost;
  readonly #onExcess: (used_mb: number) => void;
  readonly #worked = new Set<WatchedGuest>();
  #idleRssMb = Number.POSITIVE_INFINITY;
  /** The largest total allowance so far. It never shrinks, because freed memory returns to the system late. */
  #ceilingMb = 0;
  #timer: NodeJS.Timeout;
  #isPolling = false;
  #isSlow = false;
  #stopped = false;

  constructor(host: WatchedHost, onExcess: (used_mb: number) => void) {
    this.#host = host;
    this.#onExcess = onExcess;
    this.#timer = this.#pollIn(BUSY_POLL_MS);
  }

  noteWork(guest: WatchedGuest): void {
    this.#worked.add(guest);
    if (!this.#isSlow || this.#isPolling) return;
    clearTimeout(this.#timer);
    this.#timer = this.#pollIn(BUSY_POLL_MS);
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #pollIn(delay_ms: number): NodeJS.Timeout {
    this.#isSlow = delay_ms === IDLE_POLL_MS;
    return setTimeout(() => void this.#poll(), delay_ms).unref();
  }

  async #poll(): Promise<void> {
    this.#isPolling = true;
    const { pid } = this.#host;
    this.rss_mb = (pid && (await residentMb(pid))) ?? this.rss_mb;
    this.#isPolling = false;
    if (this.#stopped) return;

    const { host_overhead_mb } = SANDBOX_LIMITS;
    const guests = [...this.#host.guests.values()];
    const workedMb = allowanceMb(this.#worked);
    this.#ceilingMb = Math.max(this.#ceilingMb, allowanceMb(guests));
    if (this.rss_mb > host_overhead_mb + Math.min(this.#ceilingMb, this.#idleRssMb + workedMb)) {
      this.#onExcess(this.rss_mb);
      return;
    }
    const busy = guests.filter((guest) => guest.isBusy);
    this.#timer = this.#pollIn(busy.length > 0 || this.#worked.size > 0 ? BUSY_POLL_MS : IDLE_POLL_MS);
    if (busy.length === 0) {
      this.#idleRssMb = this.rss_mb;
      this.#worked.clear();
    } else {
      // Forget closed guests, or the set would grow for ever in a host that is never idle.
      for (const guest of this.#worked.difference(new Set(guests))) this.#worked.delete(guest);
    }
  }
}
