import { LIMITS } from "../base/limits.ts";

/** The time that each session's calls have taken in one turn of commits. An input can make a schema or a rule slow. */
export class GateTime {
  #turn = 0;
  #spent_ms = new Map<string, number>();

  /** Does the work, unless the session has had its time in this turn. */
  within<Result>(turn: number, session: string, work: () => Result): Result | undefined {
    if (turn !== this.#turn) [this.#turn, this.#spent_ms] = [turn, new Map()];
    const spent_ms = this.#spent_ms.get(session) ?? 0;
    if (spent_ms > LIMITS.gate_time_ms) return undefined;
    const start_ms = performance.now();
    const result = work();
    this.#spent_ms.set(session, spent_ms + performance.now() - start_ms);
    return result;
  }
}
