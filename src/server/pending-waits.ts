import { BusySet } from "../../sandbox/base/busy-map.ts";

/** What one caller waits for. Once the caller has gone, every wait ends, also one that begins later. */
export class PendingWaits extends BusySet<() => void> {
  #hasEnded = false;

  override add(giveUp: () => void): void {
    if (this.#hasEnded) queueMicrotask(giveUp);
    else super.add(giveUp);
  }

  end(): void {
    this.#hasEnded = true;
    for (const giveUp of this) giveUp();
  }
}
