import { BusySet } from "../../sandbox/base/busy-map.ts";

/**
 * One client's waiting requests, each as the function that ends its wait. Once the client has disconnected,
 * all of them end, and so does any that begins later.
 */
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
