import { availableParallelism } from "node:os";

/** An isolate that is silent for longer than this is at real work, and no longer keeps others waiting. */
const TURN_MS = 2;

const waiting: Turn[] = [];
let freeTurns = availableParallelism();

/**
 * Lets a few isolates be woken at a time. isolated-vm keeps one thread more than there are cores, and
 * starts a new one for each isolate beyond that, which costs far more than a short call does.
 */
export class Turn {
  readonly #wake: () => void;
  #timer: NodeJS.Timeout | undefined;

  constructor(wake: () => void) {
    this.#wake = wake;
  }

  ask(): void {
    if (this.#timer) this.#wake();
    else if (freeTurns === 0) waiting.push(this);
    else {
      freeTurns--;
      this.#timer = setTimeout(this.end, TURN_MS);
      this.#wake();
    }
  }

  readonly end = (): void => {
    if (!this.#timer) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    freeTurns++;
    waiting.shift()?.ask();
  };
}
