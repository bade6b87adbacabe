import type { Micros } from "../base/money.ts";
import type { Counters } from "../policy/facts.ts";
import type { Store } from "../store/store.ts";
import type { Job } from "../store/tables/job.ts";
import type { StepUsage } from "./steps.ts";

/** Reads from the store what the policy needs to know of a call's plan, session and day. */
export function countersOf(store: Store, job: Job, usage: StepUsage, day_cap: Micros | null): Counters {
  const { open } = store.jobs;
  const plan = store.plans.get(job.plan);
  const session = store.sessions.get(plan.session);
  const record = store.trackRecords.of(plan.project, job.tool);
  return {
    phase: plan.phase,
    elapsed_ms: Date.now() - plan.created_ms,
    steps: plan.steps + +usage.isNewStep,
    step_calls: usage.isCall ? usage.before.calls + 1 : 0,
    step_retries: usage.isRetry ? usage.before.retries + 1 : 0,
    // A queued job is judged again when it starts, and must not be weighed against its own hold.
    plan_micros: plan.spent + open.of(plan.id).held - job.held,
    session_micros: session.spent + open.of(session.id).held - job.held,
    // An agent can read this in its events, and it tells of other sessions. So it is given only if there is a daily cap.
    day_micros: day_cap === null ? 0 : store.spend.today() + open.total.held - job.held,
    session_cap: session.max_cost,
    day_cap,
    breaker_open: session.breaker_open === 1,
    tool_jobs: record.outcomes.length,
    tool_successes: record.successes,
    applied_plans: store.trackRecords.appliedPlans(plan.project),
    changed_files: plan.changed_files,
  };
}
