import type { Transaction } from "../store/store.ts";
import type { Job, KnownCall } from "../store/tables/job.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { Call } from "./new-job.ts";
import type { Wait } from "./waiters.ts";

/** What plans and running tools may ask of `ToolRuntime`. They lie below it, and cannot import it. */
export interface JobControl {
  execute(plan: Plan, call: Call): Promise<Job | KnownCall>;
  /** A job that waits ends at once. A running one ends when its attempt has been stopped and charged. */
  cancel(tx: Transaction, job: Job, reason: string): void;
  /** `job` must be as it is now. Resolves with the job as it is when the wait ends, for whatever reason. */
  wait(job: Job, wait: Wait): Promise<Job>;
  /** Resolves when a plan that has ended holds nothing more: no job, no money, no running tool and no stage. */
  release(plan: Plan): Promise<void>;
}
