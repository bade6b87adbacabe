import { availableParallelism } from "node:os";

/**
 * An isolate that has not answered by then is doing long work, and
 * gives up its slot so that others need not wait.
 */
const SLOT_MS = 2;

const waiting: IsolateWakeLimiter[] = [];
let freeSlots = availableParallelism();

/**
 * Lets only as many isolates be woken at once as there are cores. Each isolate has one limiter, and they
 * share the slots. isolated-vm starts a new thread for each isolate beyond its pool, which costs far more
 * than a short call.
 */
export class IsolateWakeLimiter {
  readonly #wake: () => void;
  #timer: NodeJS.Timeout | undefined;

  constructor(wake: () => void) {
    this.#wake = wake;
  }

  request(): void {
    if (this.#timer) this.#wake();
    else if (freeSlots === 0) waiting.push(this);
    else {
      freeSlots--;
      this.#timer = setTimeout(this.release, SLOT_MS);
      this.#wake();
    }
  }

  readonly release = (): void => {
    if (!this.#timer) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    freeSlots++;
    waiting.shift()?.request();
  };
}
