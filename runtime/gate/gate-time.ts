import { LIMITS } from "../base/limits.ts";
import type { Transaction } from "../store/store.ts";

/** Limits how long one session's calls are judged in one commit. An input can make a schema or a rule slow, and others wait. */
export class GateTime {
  #batchNumber = 0;
  #spent_ms = new Map<string, number>();

  /** Does the work, or returns undefined if the session has used up its time in this commit. */
  within<Result>({ batchNumber }: Transaction, session: string, work: () => Result): Result | undefined {
    if (batchNumber !== this.#batchNumber) [this.#batchNumber, this.#spent_ms] = [batchNumber, new Map()];
    const spent_ms = this.#spent_ms.get(session) ?? 0;
    if (spent_ms > LIMITS.gate_time_ms) return undefined;
    const start_ms = performance.now();
    const result = work();
    this.#spent_ms.set(session, spent_ms + performance.now() - start_ms);
    return result;
  }
}
