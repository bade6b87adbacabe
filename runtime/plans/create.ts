import stringifySorted from "safe-stable-stringify";
import { quote, RequestError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import { didYouMean } from "../base/suggest.ts";
import type { Config } from "../config/config.ts";
import { chooseProfile, projectOf } from "../config/tiers.ts";
import { freezePolicy } from "../gate/policies.ts";
import { tighten } from "../policy/guardrails.ts";
import { resolveProfile } from "../policy/inheritance.ts";
import type { Profile } from "../policy/profile.ts";
import type { ValidParams } from "../protocol/methods.ts";
import { notePlansChanged } from "../sessions/ending.ts";
import type { Store, Transaction } from "../store/store.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import type { Session } from "../store/tables/sessions.ts";
import type { Stages } from "./stages.ts";

export function createPlan(
  tx: Transaction,
  { config, stages }: { config: Config; stages: Stages },
  session: Session,
  asked: ValidParams<"plan.create">,
  byAgent: boolean,
): Plan {
  if (session.state === "revoked")
    throw new RequestError("conflict", `The session ${session.id} is revoked.`);
  if (tx.plans.countLive(session.id) >= LIMITS.open_plans_per_session) {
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
  const profile = resolveProfile(name, tx.profiles.definitions);
  const guardrails = tighten(action?.guardrails, asked.guardrails);
  const work_began_ms = asked.follows === undefined ? null : workBeganMs(tx, session, asked.follows);
  const plan = tx.plans.insert({
    id: newId("pln"),
    session: session.id,
    state: "open",
    phase: "strategize",
    policy: freezePolicy(tx, { profile, guardrails }),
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
    work_began_ms,
    ended_ms: null,
  });
  const context = { profile: name, source, action: asked.action, guardrails, policy: plan.policy };
  tx.audit.append("plan.created", subjectOfPlan(plan), { context });
  notePlansChanged(tx, session.id);
  tx.afterCommit(() => stages.surveyFor(plan));
  return plan;
}

/** Whether the plan's profile has been edited since it was frozen, or the config now chooses another. */
export function hasProfileChanged(store: Store, config: Config, plan: Plan): boolean {
  const frozen = store.snapshots.get<{ profile: Profile }>(plan.policy).profile;
  const { name } = chooseProfile(config, {
    plan: plan.profile_source === "plan" ? frozen.name : undefined,
    action: plan.action === null ? undefined : config.actions[plan.action]?.profile,
    project: projectOf(config, plan.workspace),
  });
  return stringifySorted(resolveProfile(name, store.profiles.definitions)) !== stringifySorted(frozen);
}

function workBeganMs({ plans }: Transaction, session: Session, follows: string): number {
  const earlier = plans.find(follows);
  if (earlier?.session !== session.id)
    throw new RequestError("not_found", `There is no plan ${quote(follows)}.`);
  return earlier.work_began_ms ?? earlier.created_ms;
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
