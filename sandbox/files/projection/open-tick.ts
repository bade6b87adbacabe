// A file's times move in ticks, so a second write in one tick can leave its stamp as it is. A stamp can therefore
// be relied on only if nothing writes the file until the tick in which it last changed is over.
import { setTimeout as sleep } from "node:timers/promises";
import { FILE_CLOCK_TICK_MS } from "../changes/moment.ts";

/** How long after `now_ms` a change could still get the time `changed_ms`. Some file systems keep only whole seconds. */
export function tickLeftMs(changed_ms: number, now_ms: number): number {
  const tick_ms = FILE_CLOCK_TICK_MS + (changed_ms % 1000 === 0 ? 1000 : 0) + 1;
  // A time lies ahead if the clock has been set back.
  return Math.min(tick_ms, changed_ms + tick_ms - now_ms);
}

/** The latest tick in which a file has changed, of all that the scans of one folder have met. */
export class OpenTick {
  /** By `performance.now`. */
  #end_ms = 0;

  extendBy(left_ms: number): void {
    if (left_ms > 0) this.#end_ms = Math.max(this.#end_ms, performance.now() + left_ms);
  }

  async over(): Promise<void> {
    const left_ms = this.#end_ms - performance.now();
    if (left_ms > 0) await sleep(Math.ceil(left_ms));
  }
}
