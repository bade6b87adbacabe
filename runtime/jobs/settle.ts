// What follows from how an attempt ended: the charge, then the job's end or its next attempt.

import type { Failure, Outcome } from "../../sandbox/contract/outcome.ts";
import type { Edit } from "../../sandbox/files/changes/changes.ts";
import { messageOf } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { costToMicros, formatMicros, type Micros, toUsd } from "../base/money.ts";
import { isTooDeep } from "../base/validation.ts";
import { charge } from "../gate/budget.ts";
import type { Core } from "../open.ts";
import type { Job, JobSummary } from "../store/tables/job.ts";
import type { Tool } from "../tools/tool.ts";
import { cancelJob } from "./cancel.ts";
import { end, errorJson, subjectOf } from "./transitions.ts";

const FIRST_BACKOFF_MS = 100;
const LISTED_CHILDREN = 100;
const CHECK_FIRST = " It may have taken effect: check before you call it again.";

export const INTERRUPTED: Failure = {
  code: "interrupted",
  message: "The daemon stopped while this job was running.",
  retryable: true,
};

/** An outcome that is ready to be stored. */
export type Result = ({ output_json: string; edits?: Edit[]; failure?: undefined } | { failure: Failure }) & {
  reported?: Micros;
  declared?: Micros;
  /** Whether the job may have made nested calls. */
  hasChildren?: boolean;
  /** Whether the tool ran to its end or lost a response, so that its failure says nothing of its effect. */
  mayHaveActed?: boolean;
};

export function checkOutcome(tool: Tool, outcome: Outcome): Result {
  const costs = {
    reported: outcome.usd === undefined ? undefined : costToMicros(outcome.usd),
    declared: tool.facts.cost,
    hasChildren: tool.manifest.grants.tools.length > 0,
  };
  if (outcome.failure) return { failure: tool.locate(outcome.failure), ...costs };
  const invalid = (why: string): Result => ({
    failure: { code: "invalid_output", message: `The tool's ${why}.` },
    ...costs,
  });
  if (isTooDeep(outcome.output))
    return invalid(`output is nested more than ${LIMITS.json_depth} levels deep`);
  const output_json = JSON.stringify(outcome.output ?? null);
  if (Buffer.byteLength(output_json) > LIMITS.output_bytes)
    return invalid(`output is larger than ${LIMITS.output_bytes} bytes`);
  const misfit = tool.checkOutput?.(outcome.output);
  return misfit ? invalid(misfit) : { output_json, ...costs };
}

/** Only a success keeps its changes. */
export async function withEdits(result: Result, closing: Promise<Edit[]>): Promise<Result> {
  try {
    const edits = await closing;
    return result.failure ? result : { ...result, edits };
  } catch (error) {
    const message = `The job's changes could not be kept: ${messageOf(error)}`;
    return { ...result, failure: result.failure ?? { code: "tool_error", message } };
  }
}

/** Inside a commit, for a running job. */
export function settle(core: Core, running: Job, ownResult: Result): Job {
  const result = ownResult.hasChildren ? withChildren(core, running, ownResult) : ownResult;
  const cost = result.reported ?? running.held;
  charge(core, subjectOf(running), running.plan, running.tool, cost);
  if (result.declared !== undefined && cost > result.declared)
    flagOverrun(core, running, cost, result.declared);
  const { failure } = result;
  const job = { ...running, cost: running.cost + cost, output: failure ? null : result.output_json };

  if (!failure) {
    if (result.edits) core.stages.record(core.store.plans.get(job.plan), result.edits);
    return end(core, job, "succeeded");
  }
  if (job.cancel_reason !== null) {
    const warning = isUnsafeToRepeat(job) ? CHECK_FIRST : "";
    return end(core, job, "cancelled", { code: "cancelled", message: job.cancel_reason + warning });
  }
  if (failure.retryable && job.idempotent) return retry(core, job, failure);
  // Only a tool's own error can be taken as its word that the call did not go through.
  const isCutShort = failure.code !== "tool_error" && !failure.wasNotSent;
  const isEffectUnknown =
    (isUnsafeToRepeat(job) && (isCutShort || result.mayHaveActed)) ||
    (result.hasChildren && hasUnknownChild(core, job));
  if (isEffectUnknown)
    return end(core, job, "unknown", { ...failure, message: failure.message + CHECK_FIRST });
  return end(core, job, failure.code === INTERRUPTED.code ? "unknown" : "failed", failure);
}

/** Whether a call that the job made, at any depth, is `unknown` or was stopped while it might change the world. */
function hasUnknownChild(core: Core, parent: JobSummary): boolean {
  for (const child of core.store.jobs.unfinishedChildrenOf(parent.id)) {
    if (child.state === "unknown" || isUnsafeToRepeat(child) || hasUnknownChild(core, child)) return true;
  }
  return false;
}

/** A job's nested calls end with it. If it failed, its error says how far they got, so that none is repeated blindly. */
function withChildren(core: Core, parent: Job, result: Result): Result {
  const { jobs } = core.store;
  for (const child of jobs.open.where((job) => job.parent === parent.id))
    cancelJob(core, child, "The job that made this call has ended.");
  if (!result.failure) return result;
  const rows = jobs.childrenOf(parent.id, LISTED_CHILDREN + 1);
  if (rows.length === 0) return result;
  const calls = rows
    .slice(0, LISTED_CHILDREN)
    .reverse()
    .map(({ id, tool, state }) => `${tool} (${id}) ${state === "running" ? "was being stopped" : state}`);
  const which =
    rows.length <= LISTED_CHILDREN ? "Its inner calls" : `Its last ${LISTED_CHILDREN} inner calls`;
  return {
    ...result,
    failure: { ...result.failure, message: `${result.failure.message} ${which}: ${calls.join(", ")}.` },
  };
}

function isUnsafeToRepeat({ effect, idempotent }: JobSummary): boolean {
  return effect === "external" && !idempotent;
}

function flagOverrun({ store }: Core, job: Job, cost: Micros, declared: Micros): void {
  store.audit.append("cost.overrun", subjectOf(job), {
    guard_name: "tool.cost",
    result: "warning",
    reason: `${job.tool} reported ${formatMicros(cost)}, above the ${formatMicros(declared)} that was held for it.`,
    context: { tool: job.tool, reported: toUsd(cost), held: toUsd(declared) },
  });
}

/** The next attempt goes to the gate like any call, and waits out its back-off in the queue. */
function retry(core: Core, job: Job, failure: Failure): Job {
  const ceiling_ms = Math.min(LIMITS.retry_backoff_ms, FIRST_BACKOFF_MS * 2 ** (job.attempts - 1));
  // Jitter keeps jobs that failed together from coming back together.
  const backoff_ms = Math.round(ceiling_ms * (0.75 + Math.random() / 4));
  core.store.audit.append("job.attempt_failed", subjectOf(job), {
    reason: failure.message,
    context: { tool: job.tool, code: failure.code, attempt: job.attempts, backoff_ms },
  });
  const waiting = {
    ...job,
    state: "queued",
    held: 0,
    error: errorJson(failure),
    not_before_ms: Date.now() + backoff_ms,
  } as const;
  return core.runtime._enforceCapabilities(core.store.jobs.save(waiting));
}
