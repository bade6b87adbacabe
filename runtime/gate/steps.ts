// Which step a job belongs to, and whether it is a retry. Everything is counted once.

import type { Store } from "../store/store.ts";
import type { Job } from "../store/tables/job.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { StepCounts } from "../store/tables/steps.ts";

/** What admitting a job's next attempt would add. */
export interface Place {
  step: string;
  before: StepCounts;
  isNewStep: boolean;
  isCall: boolean;
  isRetry: boolean;
}

const UNUSED: StepCounts = { calls: 0, retries: 0 };
const ONE_CALL: StepCounts = { calls: 1, retries: 0 };

export function placeOf(store: Store, plan: Plan, job: Job): Place {
  const countsOf = (step: string): StepCounts => store.steps.find(plan.id, step) ?? ONE_CALL;
  if (job.step !== null) {
    const isRetry = job.admissions === job.attempts;
    return {
      step: job.step,
      before: isRetry ? countsOf(job.step) : UNUSED,
      isNewStep: false,
      isCall: false,
      isRetry,
    };
  }
  const failedIn = plan.has_failed_calls ? store.steps.failedIn(plan.id, job.digest) : [];
  if (job.step_label !== null) {
    const step = `label:${job.step_label}`;
    const before = store.steps.find(plan.id, step);
    return {
      step,
      before: before ?? UNUSED,
      isNewStep: !before,
      isCall: true,
      isRetry: failedIn.includes(step),
    };
  }
  const [repeated] = failedIn;
  if (repeated)
    return { step: repeated, before: countsOf(repeated), isNewStep: false, isCall: true, isRetry: true };
  return { step: job.id, before: UNUSED, isNewStep: true, isCall: true, isRetry: false };
}

export function countInStep(store: Store, plan: Plan, job: Job, place: Place): void {
  const { step, before, isNewStep, isCall, isRetry } = place;
  if (isNewStep) store.plans.update(plan.id, { steps: plan.steps + 1 });
  if (isRetry || (isCall && job.step_label !== null)) {
    store.steps.put(plan.id, step, { calls: before.calls + +isCall, retries: before.retries + +isRetry });
  }
}

/** Remembers a failed or unknown call until it succeeds, or a change might have mended its cause. */
export function noteEnd(store: Store, plan: Plan, job: Job): void {
  if ((job.state === "failed" || job.state === "unknown") && job.step !== null) {
    store.steps.noteFailure(plan.id, job.digest, job.step);
    store.plans.update(plan.id, { has_failed_calls: 1 });
  } else if (job.state === "succeeded" && plan.has_failed_calls) {
    store.steps.forgetFailures(plan.id, job.effect === "read" ? job.digest : undefined);
    if (job.effect !== "read") store.plans.update(plan.id, { has_failed_calls: 0 });
  }
}
