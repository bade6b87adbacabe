// The checks that are made anew for each call. `Policy.decideCall` runs them, in order.
import { capToMicros, formatMicros, type Micros } from "../base/money.ts";
import type { Counters, Refusal } from "./facts.ts";
import type { Guardrails } from "./guardrails.ts";
import type { Profile } from "./profile.ts";

export interface Cap {
  scope: "plan" | "session" | "day";
  rule: string;
  limit: Micros;
}

const cap = (scope: Cap["scope"], rule: string, limit: Micros | null): Cap[] =>
  limit === null ? [] : [{ scope, rule, limit }];

/** The caps that are frozen with a plan. */
export function frozenCaps({ safety, guards }: Profile, guardrails: Guardrails): Cap[] {
  return [
    ...cap("plan", "safety.max_cost_per_plan", capToMicros(safety.max_cost_per_plan)),
    ...cap("plan", "guards.max_total_cost", capToMicros(guards.max_total_cost)),
    ...cap("plan", "guardrails.tool_budget", capToMicros(guardrails.tool_budget)),
    ...cap("session", "safety.max_total_cost", capToMicros(safety.max_total_cost)),
  ];
}

/** The caps that the operator can change while a plan runs. */
export function liveCaps({ session_cap, day_cap }: Pick<Counters, "session_cap" | "day_cap">): Cap[] {
  return [
    ...cap("session", "session.max_cost", session_cap),
    ...cap("day", "config.max_daily_cost", day_cap),
  ];
}

export function countRefusal(
  { guards, safety }: Profile,
  guardrails: Guardrails,
  counters: Counters,
): Refusal | undefined {
  const { max_wall_clock_s, max_steps } = guardrails;
  const { max_tool_calls_per_step } = guards;
  if (max_wall_clock_s !== null && counters.elapsed_ms > max_wall_clock_s * 1000) {
    const message = `The plan's time is up (max_wall_clock_s is ${max_wall_clock_s}). Stop and report what is done.`;
    return { code: "wall_clock_limit", rule: "guardrails.max_wall_clock_s", message };
  }
  if (max_steps !== null && counters.steps > max_steps) {
    const message = `The plan has used all its steps (max_steps is ${max_steps}). Stop and report what is done.`;
    return { code: "step_limit", rule: "guardrails.max_steps", message };
  }
  if (max_tool_calls_per_step !== null && counters.step_calls > max_tool_calls_per_step) {
    const message = `This step has used all its calls (max_tool_calls_per_step is ${max_tool_calls_per_step}). Go on to the next step.`;
    return { code: "call_limit", rule: "guards.max_tool_calls_per_step", message };
  }
  if (counters.step_retries > safety.max_retries_per_step) {
    const message = `This step has used all its retries (max_retries_per_step is ${safety.max_retries_per_step}). Change the input or try another way.`;
    return { code: "retry_limit", rule: "safety.max_retries_per_step", message };
  }
  return undefined;
}

const COMMITTED = { plan: "plan_micros", session: "session_micros", day: "day_micros" } as const;

export function budgetRefusal(caps: Cap[], cost: Micros, counters: Counters): Refusal | undefined {
  for (const { scope, rule, limit } of caps) {
    const committed = counters[COMMITTED[scope]];
    if (committed + cost <= limit) continue;
    const sums = `${formatMicros(committed)} of the ${scope}'s ${formatMicros(limit)} is spent or held (${rule})`;
    const message = `This call costs ${formatMicros(cost)}, and ${sums}. Stop, or ask the operator for more.`;
    return { code: "budget_exceeded", rule, message };
  }
  return undefined;
}

export const BREAKER_OPEN: Refusal = {
  code: "breaker_open",
  rule: "guards.max_consecutive_failures",
  message:
    "Too many calls in a row failed or were refused, so the session is stopped. Wait for the operator to resume it.",
};
