// Each change of a job's state, with its events. All of these run inside a commit.

import type { Failure } from "../../sandbox/contract/outcome.ts";
import { toUsd } from "../base/money.ts";
import { requestApproval } from "../gate/approvals.ts";
import { recordOf } from "../gate/decision-record.ts";
import type { Allowed, Asked, Refused } from "../gate/judge.ts";
import { countInStep, noteEnd } from "../gate/steps.ts";
import type { Core } from "../open.ts";
import type { EventDetails, Subject } from "../store/audit/audit-log.ts";
import type { EndState, Job } from "../store/tables/job.ts";
import { mayWrite } from "../tools/tool.ts";
import { cutInput } from "./cut-input.ts";

export const subjectOf = ({ session, plan, id }: Job): Subject => ({ session, plan, job: id });

export const errorJson = ({ code, message, stack }: Failure): string =>
  JSON.stringify({ code, message, stack });

export function refuse(core: Core, job: Job, ruling: Refused): Job {
  const { code, rule, message } = ruling;
  const context = recordOf(core, job, ruling);
  const details = { guard_name: rule, result: "denied", reason: message, context };
  // A job that has waited is stored already, with its whole input.
  const input = context.again ? undefined : cutInput(job);
  if (input !== undefined) {
    context.input_cut = true;
    return end(core, { ...job, input }, "denied", { code, message }, details);
  }
  if (job.error === null) return end(core, job, "denied", { code, message }, details);

  // An attempt has run, so the job is no longer a mere refusal: it ends as that attempt did.
  core.store.audit.append("job.retry_denied", subjectOf(job), details);
  const last = JSON.parse(job.error) as Failure;
  const isUnknown = last.code === "interrupted";
  return end(core, job, isUnknown ? "unknown" : "failed", {
    ...last,
    code: isUnknown || code === "retry_limit" ? last.code : code,
    message: `${last.message} It was not tried again: ${message}`,
  });
}

export function park(core: Core, job: Job, ruling: Asked): Job {
  const { tool } = ruling.grounds;
  const call = {
    kind: "call",
    job: job.id,
    tool: job.tool,
    input: job.input,
    covers: tool.version,
    cost: tool.facts.cost,
  } as const;
  const approval = requestApproval(
    core,
    core.store.plans.get(job.plan),
    call,
    ruling,
    recordOf(core, job, ruling),
  );
  const parked = core.store.jobs.save({ ...job, state: "awaiting_approval", held: 0, approval: approval.id });
  // A retry or a queued write that parks gives up its slot or its turn.
  core.scheduler.wake();
  core.store.afterCommit(() => core.waiters.notify(parked));
  return parked;
}

/** Counts the job and holds its cost, whether it starts now or has to wait its turn. */
export function admit(core: Core, job: Job, ruling: Allowed, state: "running" | "queued"): Job {
  const { store } = core;
  const { tool, place } = ruling.grounds;
  const { effect, idempotent } = tool.manifest;
  const plan = store.plans.get(job.plan);
  const writes = mayWrite(tool.manifest);
  countInStep(store, plan, job, place);
  if (writes && state === "running") core.stages.checkpoint(plan, job);
  if (plan.phase !== "execute" && effect !== "read") {
    const { confidence, factors } = ruling;
    store.plans.update(plan.id, { phase: "execute" });
    store.audit.append("plan.phase_changed", subjectOf(job), {
      context: { phase: "execute", confidence, factors },
    });
  }
  store.audit.append(state === "running" ? "job.admitted" : "job.queued", subjectOf(job), {
    guard_name: ruling.rule,
    result: state === "running" ? "allowed" : "queued",
    context: recordOf(core, job, ruling),
  });
  return store.jobs.save({
    ...job,
    state,
    step: place.step,
    tool_version: tool.version,
    effect,
    idempotent: idempotent ? 1 : 0,
    writes: writes ? 1 : 0,
    admissions: job.attempts + 1,
    attempts: state === "running" ? job.attempts + 1 : job.attempts,
    held: tool.facts.cost,
  });
}

/** The one way out. It ends the hold, whatever the state. */
export function end(core: Core, job: Job, state: EndState, failure?: Failure, details?: EventDetails): Job {
  const { store } = core;
  const ended = store.jobs.save({
    ...job,
    state,
    held: 0,
    ended_ms: Date.now(),
    error: failure ? errorJson(failure) : null,
  });
  const context = { tool: job.tool, code: failure?.code, attempts: job.attempts, cost: toUsd(job.cost) };
  store.audit.append(`job.${state}`, subjectOf(job), details ?? { reason: failure?.message, context });

  const plan = store.plans.get(job.plan);
  store.sessions.update(job.session, { [state]: store.sessions.get(job.session)[state] + 1 });
  noteEnd(store, plan, ended);
  if (state !== "denied" && state !== "cancelled")
    store.trackRecords.noteJob(plan.project, job.tool, state === "succeeded");
  core.breaker.observe(plan, ended);
  core.scheduler.wake();
  store.afterCommit(() => core.waiters.notify(ended));
  return ended;
}
