// What stops a session and how to lift it, in words for the operator.
import { formatMicros } from "../base/money.ts";
import type { CapUse } from "../gate/wallet.ts";
import { BREAKER_OPEN } from "../policy/limit-checks.ts";
import type { Blocked } from "../protocol/session-view.ts";
import type { Session } from "../store/tables/sessions.ts";

export interface BindingCap extends CapUse {
  /** The plan whose cap it is, if it is an open plan's. */
  plan: string | undefined;
  /** The profile that sets it, if one does. */
  profile: string | undefined;
}

function nameOf({ scope, profile }: BindingCap): string {
  if (profile) return `that the profile ${profile} allows a ${scope}`;
  return {
    plan: "that its plan may spend",
    session: "that it may spend",
    day: "that all agents may spend today",
  }[scope];
}

function remedyFor({ id }: Session, { rule, scope, profile }: BindingCap): string {
  if (profile) {
    const raise = `Raise ${rule} in the profile ${profile}`;
    const frozen = "An open plan keeps the caps that it began with.";
    return scope === "plan"
      ? `Let the agent begin a new plan, which has that much again. ${frozen}`
      : `${raise}, and let the agent begin a new plan. ${frozen}`;
  }
  if (scope === "day") return "Raise max_daily_cost in config.yaml, or wait for the next day.";
  if (scope === "plan")
    return "Let the agent begin a new plan, or raise tool_budget in this plan's guardrails.";
  return `Raise its cap: toolward session update ${id} --max-cost USD`;
}

export function blockedByCap(session: Session, cap: BindingCap): Blocked {
  const { refused_micros, breaker_open } = session;
  const spent = `${formatMicros(cap.spent)} is spent of the ${formatMicros(cap.limit)} ${nameOf(cap)}`;
  const refused =
    refused_micros > 0 ? `, and a call that needs ${formatMicros(refused_micros)} was refused` : "";
  const breaker = breaker_open ? " Its breaker is open too." : "";
  return {
    by: "cap",
    rule: cap.rule,
    reason: `${spent}${refused}.${breaker}`,
    remedy: remedyFor(session, cap),
  };
}

export const blockedByBreaker = ({ id, failure_streak }: Session): Blocked => ({
  by: "breaker",
  rule: BREAKER_OPEN.rule,
  reason: `${failure_streak === 1 ? "A call" : `${failure_streak} calls in a row`} failed or ${failure_streak === 1 ? "was" : "were"} refused, so its breaker is open.`,
  remedy: `Reset the breaker: toolward session resume ${id} --only breaker`,
});
