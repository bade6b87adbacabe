// Each change of a job's state, with its events. Each returns the job as it is afterwards, and `ToolRuntime` acts on that.

import type { Failure } from "../../sandbox/contract/outcome.ts";
import { toUsd } from "../base/money.ts";
import { type ApprovalTimeout, closeApproval, requestApproval } from "../gate/approvals.ts";
import { noteCapRefusal, notePaidCall } from "../gate/budget.ts";
import { recordOf } from "../gate/decision-record.ts";
import { grantReason } from "../gate/operator-grants.ts";
import { type Allowed, type Asked, decidingGrant, type Refused } from "../gate/ruling.ts";
import { countInStep, noteEnd } from "../gate/steps.ts";
import { heldNow } from "../gate/wallet.ts";
import type { EventDetails } from "../store/audit/audit-log.ts";
import type { Transaction } from "../store/store.ts";
import { type EndState, failureOf, type Job, subjectOfJob } from "../store/tables/job.ts";
import { mayWrite } from "../tools/tool.ts";
import { cutInput } from "./cut-input.ts";

export const errorJson = ({ code, message, stack }: Failure): string =>
  JSON.stringify({ code, message, stack });

export function refuse(tx: Transaction, job: Job, ruling: Refused): Job {
  const { code, rule, message } = ruling;
  if (code === "budget_exceeded") noteCapRefusal(tx, job, ruling.grounds?.hold.micros ?? 0);
  const context = recordOf(tx, job, ruling);
  const details = { guard_name: rule, result: "denied", reason: message, context };
  // A job that has waited is stored already, with its whole input.
  const input = context.again ? undefined : cutInput(job);
  if (input !== undefined) {
    context.input_cut = true;
    return end(tx, { ...job, input }, "denied", { code, message }, { details });
  }
  const last = failureOf(job);
  if (!last) return end(tx, job, "denied", { code, message }, { details });

  // This refuses a retry. The tool has run, so the job ends as its last attempt did, and not as `denied`.
  tx.audit.append("job.retry_denied", subjectOfJob(job), details);
  const isUnknown = last.code === "interrupted";
  return end(tx, job, isUnknown ? "unknown" : "failed", {
    ...last,
    code: isUnknown || code === "retry_limit" ? last.code : code,
    message: `${last.message} It was not tried again: ${message}`,
  });
}

/** Makes the job wait for a person. It holds no money meanwhile. */
export function park(tx: Transaction, job: Job, ruling: Asked, timeout_s: ApprovalTimeout): Job {
  const { tool, hold } = ruling.grounds;
  const approval = requestApproval(
    tx,
    tx.plans.get(job.plan),
    {
      kind: "call",
      job: job.id,
      tool: job.tool,
      input: job.input,
      covers: tool.version,
      cost: hold.micros,
      timeout_s,
    },
    ruling,
    recordOf(tx, job, ruling),
  );
  return tx.jobs.save({ ...job, state: "awaiting_approval", held: 0, approval: approval.id });
}

/** Counts the job and holds its cost, whether it starts now or waits in the queue. */
export function admit(tx: Transaction, job: Job, ruling: Allowed, state: "running" | "queued"): Job {
  const { tool, usage, hold } = ruling.grounds;
  const { effect, idempotent } = tool.manifest;
  const plan = tx.plans.get(job.plan);
  countInStep(tx, plan, job, usage);
  if (hold.micros > 0) notePaidCall(tx, job);
  const grant = decidingGrant(ruling);
  // A grant is for one tool, and can be revoked. So `start_execute` must still ask about the plan's next change.
  const keepsPhase = grant && plan.phase === "strategize";
  if (plan.phase !== "execute" && effect !== "read" && !keepsPhase) {
    const { confidence, factors } = ruling;
    tx.plans.update(plan.id, { phase: "execute" });
    tx.audit.append("plan.phase_changed", subjectOfJob(job), {
      context: { phase: "execute", confidence, factors },
    });
  }
  tx.audit.append(state === "running" ? "job.admitted" : "job.queued", subjectOfJob(job), {
    guard_name: ruling.rule,
    result: state === "running" ? "allowed" : "queued",
    reason: grant && grantReason(grant),
    context: recordOf(tx, job, ruling),
  });
  return tx.jobs.save({
    ...job,
    state,
    step: usage.step,
    tool_version: tool.version,
    effect,
    idempotent: idempotent ? 1 : 0,
    writes: mayWrite(tool.manifest) ? 1 : 0,
    admissions: job.attempts + 1,
    attempts: state === "running" ? job.attempts + 1 : job.attempts,
    held: heldNow(hold),
  });
}

/** Ends a job that waits. A running job is only marked, because its attempt has yet to be stopped and charged. */
export function cancel(tx: Transaction, job: Job, reason: string): Job {
  if (job.state !== "running") {
    const approval = tx.approvals.find(job.approval ?? "");
    if (approval?.state === "pending") closeApproval(tx, approval, "withdrawn", reason);
    return end(tx, job, "cancelled", { code: "cancelled", message: reason });
  }
  if (job.cancel_reason !== null) return job;
  tx.audit.append("job.cancelling", subjectOfJob(job), { reason, context: { tool: job.tool } });
  return tx.jobs.save({ ...job, cancel_reason: reason });
}

interface EndExtras {
  /** Takes the place of the event's usual details. */
  details?: EventDetails;
  changed_paths?: number | undefined;
  exit_code?: number | undefined;
}

/** Every job ends here, and so every hold on money is released exactly once. */
export function end(
  tx: Transaction,
  job: Job,
  state: EndState,
  failure?: Failure,
  { details, changed_paths, exit_code }: EndExtras = {},
): Job {
  const ended = tx.jobs.save({
    ...job,
    state,
    held: 0,
    ended_ms: Date.now(),
    error: failure ? errorJson(failure) : null,
  });
  const context = {
    tool: job.tool,
    code: failure?.code,
    attempts: job.attempts,
    cost: toUsd(job.cost),
    changed_paths,
    exit_code,
  };
  tx.audit.append(`job.${state}`, subjectOfJob(job), details ?? { reason: failure?.message, context });

  const plan = tx.plans.get(job.plan);
  tx.sessions.update(job.session, {
    [state]: tx.sessions.get(job.session)[state] + 1,
    last_job_ms: ended.ended_ms,
  });
  noteEnd(tx, plan, ended);
  if (state !== "denied" && state !== "cancelled")
    tx.trackRecords.noteJob(plan.project, job.tool, state === "succeeded");
  return ended;
}
