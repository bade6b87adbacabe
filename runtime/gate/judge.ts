// Gathers what the policy needs to know of a call, and asks it. Nothing here writes.

import { messageOf, quote } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { capToMicros } from "../base/money.ts";
import { didYouMean } from "../base/suggest.ts";
import type { Core } from "../open.ts";
import type { Counters, Decision, Question, Refusal } from "../policy/facts.ts";
import { BREAKER_OPEN } from "../policy/limit-checks.ts";
import type { Job } from "../store/tables/job.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { Tool } from "../tools/tool.ts";
import { type Place, placeOf } from "./steps.ts";

/** What a decision of the policy rested on. */
interface Grounds {
  tool: Tool;
  place: Place;
  counters: Counters;
}

export type Refused = { verdict: "deny"; grounds?: Grounds } & Refusal;
export type Asked = Extract<Decision, { verdict: "ask" }> & { grounds: Grounds };
export type Allowed = Extract<Decision, { verdict: "allow" }> & { grounds: Grounds };
export type Ruling = Refused | Asked | Allowed;

const TOOL_CHANGED: Question = {
  rule: "approval.covers",
  message: "The tool was changed after approval was asked for, and an approval covers one version.",
};

const refuse = (code: string, rule: string, message: string): Refused => ({
  verdict: "deny",
  code,
  rule,
  message,
});

export function judge(core: Core, job: Job): Ruling {
  try {
    const ruling = examine(core, job);
    if (ruling.verdict !== "deny" || ruling.code === BREAKER_OPEN.code) return ruling;
    const { breaker_open } = core.store.sessions.get(job.session);
    return breaker_open ? { ...ruling, message: `${ruling.message} ${BREAKER_OPEN.message}` } : ruling;
  } catch (error) {
    core.log.error({ err: error, job: job.id }, "the policy could not decide");
    return refuse(
      "policy_error",
      "gate",
      `The policy could not decide (${messageOf(error)}). Tell the operator.`,
    );
  }
}

function examine(core: Core, job: Job): Ruling {
  const { store } = core;
  const plan = store.plans.get(job.plan);
  if (plan.ended_ms !== null)
    return refuse("plan_closed", "plan.state", `The plan is ${plan.state}. Open a new one.`);
  const tool = core.tools.find(job.tool);
  if (!tool) return refuse("unknown_tool", "tool.name", missingTool(core, job.tool));
  if (tool.suspended) return { verdict: "deny", ...suspension(tool) };
  const input: unknown = JSON.parse(job.input);
  const misfit = tool.checkInput(input);
  if (misfit) return refuse("invalid_input", "tool.input", `${misfit}. Mend the input and call again.`);
  if (job.attempts > 0 && !tool.manifest.idempotent) {
    return refuse("retry_limit", "tool.idempotent", `${job.tool} is no longer idempotent.`);
  }

  const place = placeOf(store, plan, job);
  const grounds = { tool, place, counters: countersOf(core, plan, job, place) };
  const approval = job.approval === null ? undefined : store.approvals.find(job.approval);
  const isApproved = approval?.state === "approved" && approval.covers === tool.version;
  const decision = core.policies
    .of(plan)
    .decideCall(core.machine.factsOf(tool), input, grounds.counters, isApproved);
  if (decision.verdict === "deny") return { ...decision, grounds };
  if (isFull(core, job) && !store.jobs.open.get(job.id)) {
    return refuse(
      "queue_full",
      "limits.open_jobs",
      "Too many jobs are open. Wait for some to end, then call again.",
    );
  }
  if (!approval || isApproved) return { ...decision, grounds };
  const questions = [TOOL_CHANGED, ...(decision.verdict === "ask" ? decision.questions : [])];
  return { ...decision, verdict: "ask", questions, grounds };
}

const suspension = ({ suspended }: Tool): Refusal => ({
  code: "tool_suspended",
  rule: "mcp.accept",
  message: suspended ?? "",
});

/** Why no call of this tool can be admitted in this plan, if none can. */
export function standingRefusal({ policies, machine }: Core, plan: Plan, tool: Tool): Refusal | undefined {
  return tool.suspended ? suspension(tool) : policies.of(plan).refusalOf(machine.factsOf(tool));
}

function missingTool({ tools }: Core, name: string): string {
  if (tools.broken.some((broken) => broken.name === name)) {
    return `The tool ${name} is broken and could not be loaded. Tell the operator, and go on without it.`;
  }
  const hint = didYouMean(
    name,
    tools.tools.map(({ manifest }) => manifest.name),
  );
  return `There is no tool ${quote(name)}.${hint || " List the tools to see what there is."}`;
}

function isFull({ store }: Core, job: Job): boolean {
  const own = store.jobs.open.of(job.session);
  return (
    own.jobs >= LIMITS.open_jobs_per_session ||
    own.input_bytes + job.input.length > LIMITS.open_input_bytes_per_session ||
    // A session with nothing open always gets a place, however full others have made the queue.
    (store.jobs.open.total.jobs >= LIMITS.open_jobs && own.jobs > 0)
  );
}

function countersOf({ store, config }: Core, plan: Plan, job: Job, place: Place): Counters {
  const { open } = store.jobs;
  const session = store.sessions.get(plan.session);
  const day_cap = capToMicros(config.max_daily_cost);
  const record = store.trackRecords.of(plan.project, job.tool);
  return {
    phase: plan.phase,
    elapsed_ms: Date.now() - plan.created_ms,
    steps: plan.steps + +place.isNewStep,
    step_calls: place.isCall ? place.before.calls + 1 : 0,
    step_retries: place.isRetry ? place.before.retries + 1 : 0,
    // A queued job is judged again when it starts, and must not be weighed against its own hold.
    plan_micros: plan.spent + open.of(plan.id).held - job.held,
    session_micros: session.spent + open.of(session.id).held - job.held,
    // It sums over all sessions, so an agent's events hold it only where it decides something.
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
