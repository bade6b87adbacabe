// How a plan begins and ends.

import { quote, RequestError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import { didYouMean } from "../base/suggest.ts";
import { chooseProfile, projectOf } from "../config/tiers.ts";
import { closeApproval } from "../gate/approvals.ts";
import { cancelJob } from "../jobs/cancel.ts";
import type { Core } from "../open.ts";
import { tighten } from "../policy/guardrails.ts";
import { resolveProfile } from "../policy/inheritance.ts";
import type { ValidParams } from "../protocol/methods.ts";
import type { Subject } from "../store/audit/audit-log.ts";
import type { Plan, PlanState } from "../store/tables/plans.ts";
import type { Session } from "../store/tables/sessions.ts";

export const subjectOfPlan = ({ session, id }: Plan): Subject => ({ session, plan: id });

/** Inside a commit. */
export function createPlan(
  core: Core,
  session: Session,
  asked: ValidParams<"plan.create">,
  byAgent: boolean,
): Plan {
  const { store, config } = core;
  if (session.state === "revoked")
    throw new RequestError("conflict", `The session ${session.id} is revoked.`);
  if (store.plans.countLive(session.id) >= LIMITS.open_plans_per_session) {
    throw new RequestError(
      "limit_exceeded",
      `A session may have ${LIMITS.open_plans_per_session} open plans. Close some.`,
    );
  }
  if (asked.action !== undefined && !Object.hasOwn(config.actions, asked.action)) {
    const hint = didYouMean(asked.action, Object.keys(config.actions));
    throw new RequestError(
      "invalid_params",
      `There is no action ${quote(asked.action)} in the config.${hint}`,
    );
  }
  const action = asked.action === undefined ? undefined : config.actions[asked.action];
  if (byAgent) for (const named of [asked.profile, action?.profile]) assertMayName(session, named);

  const project = projectOf(config, session.workspace);
  const { name, source } = chooseProfile(config, {
    plan: asked.profile ?? session.profile ?? undefined,
    action: action?.profile,
    project,
  });
  const profile = resolveProfile(name, store.profiles.definitions);
  const guardrails = tighten(action?.guardrails, asked.guardrails);
  const plan = store.plans.insert({
    id: newId("pln"),
    session: session.id,
    state: "open",
    phase: "strategize",
    policy: core.policies.freeze({ profile, guardrails }),
    profile_source: source,
    action: asked.action ?? null,
    action_guardrails: JSON.stringify(action?.guardrails ?? {}),
    workspace: session.workspace,
    project,
    spent: 0,
    steps: 0,
    has_failed_calls: 0,
    revision: 0,
    changed_files: 0,
    created_ms: Date.now(),
    ended_ms: null,
  });
  const context = { profile: name, source, action: asked.action, guardrails, policy: plan.policy };
  store.audit.append("plan.created", subjectOfPlan(plan), { context });
  store.afterCommit(() => core.stages.surveyFor(plan));
  return plan;
}

function assertMayName(session: Session, profile: string | undefined): void {
  const allowed = JSON.parse(session.allowed_profiles) as string[];
  if (profile === undefined || profile === session.profile || allowed.includes(profile)) return;
  const choices =
    allowed.length > 0
      ? `Its allowed_profiles are ${allowed.join(", ")}.`
      : "It has no allowed_profiles: name none.";
  throw new RequestError("forbidden", `This session may not use the profile "${profile}". ${choices}`);
}

/** Inside a commit. Follow it with `releasePlan`. */
export function endPlan(
  core: Core,
  plan: Plan,
  state: Exclude<PlanState, "open" | "paused">,
  reason: string,
  context?: object,
): Plan {
  const { store } = core;
  store.plans.update(plan.id, { state, ended_ms: Date.now() });
  store.audit.append(`plan.${state}`, subjectOfPlan(plan), { reason, context });
  for (const job of store.jobs.open.where((open) => open.plan === plan.id)) cancelJob(core, job, reason);
  for (const kind of ["apply", "rollback"] as const) {
    const pending = store.approvals.pendingOperation(plan.id, kind);
    if (pending) closeApproval(core, pending, "withdrawn", reason);
  }
  store.steps.forgetFailures(plan.id);
  store.stages.forget(plan.id);
  if (plan.workspace !== null)
    store.seenFiles.handToSession(plan, (state === "applied" && store.stages.transferSteps(plan.id)) || []);
  return store.plans.get(plan.id);
}

/** Waits until an ended plan holds nothing: no job, no money, no activation, no stage. */
export async function releasePlan(core: Core, plan: Plan): Promise<void> {
  const running = core.store.jobs.open.where((job) => job.plan === plan.id);
  await Promise.all(running.map((job) => core.waiters.wait(job, { until: "ended" })));
  await core.runtime.deactivate(plan);
  await core.stages.remove(plan.id);
}
