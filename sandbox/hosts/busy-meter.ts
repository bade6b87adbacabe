import { BUSY_TIME } from "../contract/messages.ts";
import type { Run } from "../contract/run.ts";

const REPORT_INTERVAL_MS = 100;

/**
 * Counts a guest's computing time against its attempts while all of their clocks are stopped for nested
 * calls. Otherwise a tool could compute without limit while it waits. While any clock runs, nothing is
 * measured, since the work of attempts that share a guest cannot be told apart.
 */
export class BusyMeter {
  readonly #askHost: (batch: string) => void;
  #waiting: Run[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(askHost: (batch: string) => void) {
    this.#askHost = askHost;
  }

  /** Call this with all of the guest's attempts whenever one begins or ends, or its clock stops or starts. */
  update(runs: Run[]): void {
    const areAllWaiting = runs.length > 0 && runs.every((run) => run.isWaiting);
    if (areAllWaiting) this.#waiting = runs;
    if (areAllWaiting === this.isMeasuring) return;
    this.#askHost(areAllWaiting ? BUSY_TIME.reset : BUSY_TIME.report);
    clearInterval(this.#timer);
    this.#timer = areAllWaiting
      ? setInterval(this.#askHost, REPORT_INTERVAL_MS, BUSY_TIME.report)
      : undefined;
  }

  get isMeasuring(): boolean {
    return this.#timer !== undefined;
  }

  /** Counts the busy time that the host has reported against each waiting attempt. */
  charge(busy_ms: number): void {
    for (const run of this.#waiting) run.charge(busy_ms);
    if (!this.isMeasuring) this.#waiting = [];
  }
}
