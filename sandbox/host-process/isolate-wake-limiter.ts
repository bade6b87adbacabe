import { availableParallelism } from "node:os";

/** An isolate that is silent for longer than this is at real work, and no longer keeps others waiting. */
const SLOT_MS = 2;

const waiting: IsolateWakeLimiter[] = [];
let freeSlots = availableParallelism();

/**
 * Lets a few isolates be woken at a time. isolated-vm keeps one thread more than there are cores, and
 * starts a new one for each isolate beyond that, which costs far more than a short call does.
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
