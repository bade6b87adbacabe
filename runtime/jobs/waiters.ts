import { BusyMap } from "../../sandbox/base/busy-map.ts";
import type { Job } from "../store/tables/job.ts";
import type { JobTable } from "../store/tables/jobs.ts";

/** A caller's waits. Its connection calls each `giveUp` when it closes, so that no wait outlasts the caller. */
export interface CallerWaits {
  add(giveUp: () => void): void;
  delete(giveUp: () => void): void;
}

export interface Wait {
  until: "ended" | "ended or parked";
  wait_ms?: number | undefined;
  callerWaits?: CallerWaits | undefined;
}

export const isOver = (job: Job, until: Wait["until"]): boolean =>
  job.ended_ms !== null || (until === "ended or parked" && job.state === "awaiting_approval");

/** Wakes those who wait for a job. It is told of a change only once that is on disk. */
export class Waiters {
  readonly #listeners = new BusyMap<string, ((job: Job) => void)[]>();
  readonly #jobs: JobTable;

  constructor(jobs: JobTable) {
    this.#jobs = jobs;
  }

  wait(job: Job, wait: Wait): Promise<Job> {
    if (isOver(job, wait.until) || wait.wait_ms === 0) return Promise.resolve(job);
    return new Promise((resolve) => {
      const finish = (latest: Job): void => {
        clearTimeout(timer);
        wait.callerWaits?.delete(giveUp);
        const others = this.#listeners.get(job.id)?.filter((other) => other !== listener) ?? [];
        if (others.length > 0) this.#listeners.set(job.id, others);
        else this.#listeners.delete(job.id);
        resolve(latest);
      };
      const listener = (latest: Job): void => void (isOver(latest, wait.until) && finish(latest));
      const giveUp = (): void => finish(this.#jobs.find(job.id) ?? job);
      const timer = wait.wait_ms === undefined ? undefined : setTimeout(giveUp, wait.wait_ms);
      wait.callerWaits?.add(giveUp);
      this.#listeners.set(job.id, [...(this.#listeners.get(job.id) ?? []), listener]);
    });
  }

  notify(job: Job): void {
    for (const listener of this.#listeners.get(job.id) ?? []) listener(job);
  }
}
