// Which step a job belongs to, and whether it is a retry.

import type { Transaction } from "../store/store.ts";
import { isModelRequest, type Job, MODEL_STEP } from "../store/tables/job.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { StepCounts, StepTable } from "../store/tables/steps.ts";

/** The step that a job's next attempt belongs to, and what admitting it would add to that step's counts. */
export interface StepUsage {
  step: string;
  before: StepCounts;
  isNewStep: boolean;
  isCall: boolean;
  isRetry: boolean;
}

const UNUSED: StepCounts = { calls: 0, retries: 0 };
const ONE_CALL: StepCounts = { calls: 1, retries: 0 };

export const NO_STEP: StepUsage = {
  step: MODEL_STEP,
  before: UNUSED,
  isNewStep: false,
  isCall: false,
  isRetry: false,
};

export function stepUsageOf(steps: StepTable, plan: Plan, job: Job): StepUsage {
  const countsOf = (step: string): StepCounts => steps.find(plan.id, step) ?? ONE_CALL;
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
  const failedIn = plan.has_failed_calls ? steps.failedIn(plan.id, job.digest) : [];
  if (job.step_label !== null) {
    const step = `label:${job.step_label}`;
    const before = steps.find(plan.id, step);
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

export function countInStep(tx: Transaction, plan: Plan, job: Job, usage: StepUsage): void {
  const { step, before, isNewStep, isCall, isRetry } = usage;
  if (isNewStep) tx.plans.update(plan.id, { steps: plan.steps + 1 });
  if (isRetry || (isCall && job.step_label !== null)) {
    tx.steps.put(plan.id, step, { calls: before.calls + +isCall, retries: before.retries + +isRetry });
  }
}

/** Remembers a failed or unknown call, so that sending it again counts as a retry. A successful change forgets them all, as it may have mended the cause. */
export function noteEnd(tx: Transaction, plan: Plan, job: Job): void {
  if (isModelRequest(job)) return;
  if ((job.state === "failed" || job.state === "unknown") && job.step !== null) {
    tx.steps.noteFailure(plan.id, job.digest, job.step);
    tx.plans.update(plan.id, { has_failed_calls: 1 });
  } else if (job.state === "succeeded" && plan.has_failed_calls) {
    tx.steps.forgetFailures(plan.id, job.effect === "read" ? job.digest : undefined);
    if (job.effect !== "read") tx.plans.update(plan.id, { has_failed_calls: 0 });
  }
}
