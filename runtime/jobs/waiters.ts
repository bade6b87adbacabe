import { BusyMap } from "../../sandbox/base/busy-map.ts";
import type { Job } from "../store/tables/job.ts";

/** Lives as long as a caller's connection, so that a wait does not outlast the one who waits. */
export interface Patience extends Iterable<() => void> {
  add(giveUp: () => void): void;
  delete(giveUp: () => void): void;
}

export interface Wait {
  until: "ended" | "ended or parked";
  wait_ms?: number | undefined;
  patience?: Patience | undefined;
}

const isOver = (job: Job, { until }: Wait): boolean =>
  job.ended_ms !== null || (until === "ended or parked" && job.state === "awaiting_approval");

/** Those who wait for jobs. They hear only of what is on disk. */
export class Waiters {
  readonly #listeners = new BusyMap<string, ((job: Job) => void)[]>();
  readonly #current: (id: string) => Job | undefined;

  constructor(current: (id: string) => Job | undefined) {
    this.#current = current;
  }

  /** `job` must be as it is now. Resolves with the job as it is when the wait ends, for whatever reason. */
  wait(job: Job, wait: Wait): Job | Promise<Job> {
    if (isOver(job, wait) || wait.wait_ms === 0) return job;
    return new Promise((resolve) => {
      const finish = (latest: Job): void => {
        clearTimeout(timer);
        wait.patience?.delete(giveUp);
        const others = this.#listeners.get(job.id)?.filter((other) => other !== listener) ?? [];
        if (others.length > 0) this.#listeners.set(job.id, others);
        else this.#listeners.delete(job.id);
        resolve(latest);
      };
      const listener = (latest: Job): void => void (isOver(latest, wait) && finish(latest));
      const giveUp = (): void => finish(this.#current(job.id) ?? job);
      const timer = wait.wait_ms === undefined ? undefined : setTimeout(giveUp, wait.wait_ms);
      wait.patience?.add(giveUp);
      this.#listeners.set(job.id, [...(this.#listeners.get(job.id) ?? []), listener]);
    });
  }

  notify(job: Job): void {
    for (const listener of this.#listeners.get(job.id) ?? []) listener(job);
  }
}
