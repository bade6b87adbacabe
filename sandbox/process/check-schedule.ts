import type { Amounts } from "./usage.ts";

/** The pause after a check, as a multiple of the time that the check took, and its bounds. */
const PAUSE_AFTER_GROWTH = { times_cost: 10, least_ms: 0, most_ms: 500 };
const PAUSE_OTHERWISE = { times_cost: 500, least_ms: 1000, most_ms: 15_000 };

/**
 * Runs a costly check of some limits only when it is needed. A program cannot grow unless the machine's totals do,
 * so the check is due when those have grown by half of the room that was left. It also runs now and then without
 * that, since what another process frees can hide growth.
 */
export class CheckSchedule {
  /** The machine's lowest totals since the last check began. */
  #lowest: Amounts = { bytes: Infinity, tasks: Infinity };
  #ended_ms = -Infinity;
  #cost_ms = 0;
  #isRunning = false;

  /** `room` is how far the last check was from the nearest limits. */
  runIfDue(machine: Amounts, room: Amounts, check: () => Promise<void>): void {
    const { bytes, tasks } = this.#lowest;
    this.#lowest = { bytes: Math.min(bytes, machine.bytes), tasks: Math.min(tasks, machine.tasks) };
    const hasGrown =
      machine.bytes - bytes > Math.max(0, room.bytes / 2) ||
      machine.tasks - tasks > Math.max(0, room.tasks / 2);
    const { times_cost, least_ms, most_ms } = hasGrown ? PAUSE_AFTER_GROWTH : PAUSE_OTHERWISE;
    const pause_ms = Math.min(Math.max(this.#cost_ms * times_cost, least_ms), most_ms);
    if (this.#isRunning || performance.now() < this.#ended_ms + pause_ms) return;
    this.#lowest = machine;
    void this.#run(check);
  }

  async #run(check: () => Promise<void>): Promise<void> {
    const began_ms = performance.now();
    this.#isRunning = true;
    // A check fails if its jail has just ended, or if the daemon has no descriptor free. A later one makes up for it.
    await check().catch(() => {});
    this.#isRunning = false;
    this.#ended_ms = performance.now();
    this.#cost_ms = this.#ended_ms - began_ms;
  }
}
