// What becomes of a job after an attempt: it succeeds, fails, is cancelled, is `unknown`, or is tried again.

import type { Failure } from "../../sandbox/contract/outcome.ts";
import { backoffMs } from "../base/backoff.ts";
import { LIMITS } from "../base/limits.ts";
import type { Transaction } from "../store/store.ts";
import {
  isModelRequest,
  isUnsafeToRepeat,
  type Job,
  type JobSummary,
  subjectOfJob,
} from "../store/tables/job.ts";
import type { JobTable } from "../store/tables/jobs.ts";
import { type AttemptResult, INTERRUPTED } from "./attempt-result.ts";
import { end, errorJson } from "./transitions.ts";

const RETRY_BACKOFF = { first_ms: 100, longest_ms: LIMITS.retry_backoff_ms };
const LISTED_CHILDREN = 100;
const CHECK_FIRST = " It may have taken effect: check before you call it again.";

/** Why a nested call is cancelled. */
export const PARENT_ENDED = "The job that made this call has ended.";

/** Returns the job as ended or, for a retry, as queued. A retry has yet to pass the gate. */
export function endOrRetry(tx: Transaction, job: Job, result: AttemptResult, changed_paths?: number): Job {
  if (!result.failure) {
    const { output_json: output, exit_code } = result;
    return end(tx, { ...job, output }, "succeeded", undefined, { changed_paths, exit_code });
  }
  if (job.cancel_reason !== null) {
    const warning = isUnsafeToRepeat(job) ? CHECK_FIRST : "";
    return end(tx, job, "cancelled", { code: "cancelled", message: job.cancel_reason + warning });
  }
  const failure = result.hasChildren ? withNestedCalls(tx.jobs, job, result.failure) : result.failure;
  if (failure.retryable && job.idempotent) return queueRetry(tx, job, failure);
  // Only a tool's own error can be taken as its word that the call did not go through.
  const isCutShort = failure.wasUnderWay || (failure.code !== "tool_error" && !failure.wasNotSent);
  const isEffectUnknown =
    (isUnsafeToRepeat(job) && (isCutShort || result.mayHaveActed)) ||
    (result.hasChildren && hasUnknownChild(tx.jobs, job));
  if (isEffectUnknown) return end(tx, job, "unknown", { ...failure, message: failure.message + CHECK_FIRST });
  // A request to a model has been charged its hold, which leaves nothing for the operator to find out.
  const isUnknown = failure.code === INTERRUPTED.code && !isModelRequest(job);
  return end(tx, { ...job, output: result.output_json ?? null }, isUnknown ? "unknown" : "failed", failure);
}

/** Whether a call that the job made, at any depth, is `unknown` or was stopped while it might change the world. */
function hasUnknownChild(jobs: JobTable, parent: JobSummary): boolean {
  return jobs
    .unfinishedChildrenOf(parent.id)
    .some((child) => child.state === "unknown" || isUnsafeToRepeat(child) || hasUnknownChild(jobs, child));
}

/** Adds to a failure how far the job's nested calls got, so that the agent repeats none blindly. */
function withNestedCalls(jobs: JobTable, parent: Job, failure: Failure): Failure {
  const rows = jobs.childrenOf(parent.id, LISTED_CHILDREN + 1);
  if (rows.length === 0) return failure;
  const calls = rows
    .slice(0, LISTED_CHILDREN)
    .reverse()
    .map(({ id, tool, state }) => `${tool} (${id}) ${state === "running" ? "was being stopped" : state}`);
  const which =
    rows.length <= LISTED_CHILDREN ? "Its inner calls" : `Its last ${LISTED_CHILDREN} inner calls`;
  return { ...failure, message: `${failure.message} ${which}: ${calls.join(", ")}.` };
}

function queueRetry(tx: Transaction, job: Job, failure: Failure): Job {
  // Jitter keeps jobs that failed together from coming back together.
  const backoff_ms = Math.round(backoffMs(RETRY_BACKOFF, job.attempts) * (0.75 + Math.random() / 4));
  tx.audit.append("job.attempt_failed", subjectOfJob(job), {
    reason: failure.message,
    context: { tool: job.tool, code: failure.code, attempt: job.attempts, backoff_ms },
  });
  const not_before_ms = Date.now() + backoff_ms;
  return tx.jobs.save({ ...job, state: "queued", held: 0, error: errorJson(failure), not_before_ms });
}
