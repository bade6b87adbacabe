import type { Logger } from "pino";
import { messageOf, quote } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { capToMicros } from "../base/money.ts";
import { didYouMean } from "../base/suggest.ts";
import type { Config } from "../config/config.ts";
import type { Decision, Question, Refusal } from "../policy/facts.ts";
import { BREAKER_OPEN } from "../policy/limit-checks.ts";
import type { Policy } from "../policy/policy.ts";
import type { Store } from "../store/store.ts";
import type { Approval } from "../store/tables/approvals.ts";
import { isModelRequest, type Job } from "../store/tables/job.ts";
import type { OpenJobs } from "../store/tables/open-jobs.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import { isRequestTool } from "../tools/request-tool.ts";
import type { LoadedTool } from "../tools/tool.ts";
import { countersOf } from "./counters.ts";
import { fullCounters } from "./decision-record.ts";
import { grantForTool } from "./operator-grants.ts";
import type { Policies } from "./policies.ts";
import { type Refused, type Ruling, refused } from "./ruling.ts";
import { NO_STEP, stepUsageOf } from "./steps.ts";
import type { FactsOf } from "./tool-facts.ts";
import { type HoldFrom, heldNow, type Wallet, walletOf } from "./wallet.ts";

export interface RequestTerms {
  /** The operator has made the call, so nobody is asked about it. It can still be refused. */
  isApproved?: boolean;
  /** Takes the place of the tool's `cost`. */
  holdFrom?: HoldFrom;
  /** Called each time that the job stays in the queue for money that others hold. */
  onAwaitingMoney?(): void;
}

export interface JudgeParts {
  store: Store;
  tools: ToolRegistry;
  policies: Pick<Policies, "of">;
  factsOf: FactsOf;
  config: Config;
  log: Logger;
  /** The open request that has made a job of a request tool. */
  requestOf(job: string): RequestTerms | undefined;
}

/** The id of a job that is only explained. It is judged as if a request had made it. */
export const EXPLAINED_JOB = "job_unsaved";

export const TOOL_CHANGED: Question = {
  rule: "approval.covers",
  message: "The tool was changed after approval was asked for, and an approval covers one version.",
};

const QUEUE_FULL = refused(
  "queue_full",
  "limits.open_jobs",
  "Too many jobs are open. Wait for some to end, then call again.",
);

/** Makes the checks that hold under every profile, and asks the plan's policy about the rest. It writes nothing. */
export class Judge {
  readonly #parts: JudgeParts;

  constructor(parts: JudgeParts) {
    this.#parts = parts;
  }

  /** Never throws: an error in a check refuses the call. */
  rule(job: Job): Ruling {
    const { store, log } = this.#parts;
    try {
      const ruling = this.#check(job);
      if (ruling.verdict !== "deny" || ruling.code === BREAKER_OPEN.code) return ruling;
      const { breaker_open } = store.sessions.get(job.session);
      return breaker_open ? { ...ruling, message: `${ruling.message} ${BREAKER_OPEN.message}` } : ruling;
    } catch (error) {
      log.error({ err: error, job: job.id }, "the policy could not decide");
      const message = `The policy could not decide (${messageOf(error)}). Tell the operator.`;
      return refused("policy_error", "gate", message);
    }
  }

  /** A judge that takes this policy for every plan's. Its rulings are only shown, and never acted on. */
  under(policy: Policy): Judge {
    return new Judge({ ...this.#parts, policies: { of: () => policy } });
  }

  /** What the policy would say to a new plan's first call, with no history, no grant and no cap but its own. */
  ruleOnFirstCall(policy: Policy, name: string, input: unknown): Decision {
    const { tools, factsOf } = this.#parts;
    const found = tools.find(name);
    if (!found) return unknownTool(tools, null, name);
    if (found.suspended !== undefined) return suspension(found.suspended);
    const counters = fullCounters(isModelRequest(found) ? {} : { steps: 1, step_calls: 1 });
    return inputRefusal(found, input) ?? policy.decideCall(factsOf(found), input, counters);
  }

  /** Why no call of this tool can be admitted in this plan, if none can. */
  refusalOfTool(plan: Plan, tool: LoadedTool): Refusal | undefined {
    const { policies, factsOf } = this.#parts;
    return tool.suspended ? suspension(tool.suspended) : policies.of(plan).refusalOf(factsOf(tool));
  }

  /** Whether a queued job still waits for money that others hold. */
  awaitsMoney(job: Job): boolean {
    const request = this.#parts.requestOf(job.id);
    const hold = request?.holdFrom?.(this.#walletOf(job));
    if (!hold || "code" in hold || !hold.mustWait) return false;
    request?.onAwaitingMoney?.();
    return true;
  }

  #walletOf(job: Job): Wallet {
    const { store, policies, config } = this.#parts;
    return walletOf(
      store,
      job,
      policies.of(store.plans.get(job.plan)).caps,
      capToMicros(config.max_daily_cost),
    );
  }

  #check(job: Job): Ruling {
    const { store, tools, policies, factsOf, config, requestOf } = this.#parts;
    const plan = store.plans.get(job.plan);
    if (plan.ended_ms !== null)
      return refused("plan_closed", "plan.state", `The plan is ${plan.state}. Open a new one.`);
    const tool = tools.findIn(plan.workspace, job.tool);
    if (!tool) return unknownTool(tools, plan.workspace, job.tool);
    if (tool.suspended) return suspension(tool.suspended);
    const request = isRequestTool(tool) && job.id !== EXPLAINED_JOB ? requestOf(job.id) : {};
    if (!request)
      return refused(
        "unknown_tool",
        "tool.name",
        `${job.tool} names a record, and cannot be called as a tool.`,
      );
    const input: unknown = JSON.parse(job.input);
    const misfit = inputRefusal(tool, input);
    if (misfit) return misfit;
    if (job.attempts > 0 && !tool.manifest.idempotent)
      return refused("retry_limit", "tool.idempotent", `${job.tool} is no longer idempotent.`);

    const hold = request.holdFrom?.(this.#walletOf(job)) ?? { micros: tool.facts.cost };
    if ("code" in hold) return { verdict: "deny", ...hold };

    const usage = isModelRequest(tool) ? NO_STEP : stepUsageOf(store.steps, plan, job);
    const counters = countersOf(store, job, usage, capToMicros(config.max_daily_cost));
    const grant = grantForTool(store, plan, job.tool, tool.version);
    const grounds = { tool, facts: factsOf(tool), usage, counters, hold, grant };
    const approval = approvalOf(store, job);
    const isApproved =
      request.isApproved ?? (approval?.state === "approved" && approval.covers === tool.version);
    const consent = isApproved ? "approval" : grant && "grant";
    const decision = policies.of(plan).decideCall(grounds.facts, input, counters, consent, heldNow(hold));
    if (decision.verdict === "deny") return { ...decision, grounds };
    if (isQueueFull(store.jobs.open, job) && !store.jobs.open.get(job.id)) return QUEUE_FULL;
    if (!approval || isApproved) return { ...decision, grounds };
    const questions = [TOOL_CHANGED, ...(decision.verdict === "ask" ? decision.questions : [])];
    return { ...decision, verdict: "ask", questions, grounds };
  }
}

/** A job goes on after its approval was withdrawn only if a grant answered it. It is then judged as if it had never asked. */
function approvalOf(store: Store, job: Job): Approval | undefined {
  const approval = job.approval === null ? undefined : store.approvals.find(job.approval);
  return approval?.state === "withdrawn" ? undefined : approval;
}

const suspension = (message: string): Refused => refused("tool_suspended", "mcp.accept", message);

function inputRefusal(tool: LoadedTool, input: unknown): Refused | undefined {
  const fault = tool.checkInput(input);
  return fault
    ? refused("invalid_input", "tool.input", `${fault}. Mend the input and call again.`)
    : undefined;
}

const unknownTool = (tools: ToolRegistry, workspace: string | null, name: string): Refused =>
  refused("unknown_tool", "tool.name", whyMissing(tools, workspace, name));

function whyMissing(tools: ToolRegistry, workspace: string | null, name: string): string {
  if (tools.broken.some((broken) => broken.name === name)) {
    return `The tool ${name} is broken and could not be loaded. Tell the operator, and go on without it.`;
  }
  const present = tools.toolsIn(workspace);
  // An MCP client knows `server.tool` as `server_tool`.
  const standIn = present.find(
    ({ standsInFor }) => standsInFor && [".", "_"].some((mark) => name.startsWith(standsInFor + mark)),
  );
  if (standIn) return standIn.manifest.description;
  const known = present.map(({ manifest }) => manifest.name);
  return `There is no tool ${quote(name)}.${didYouMean(name, known) || " List the tools to see what there is."}`;
}

function isQueueFull(open: OpenJobs, job: Job): boolean {
  const own = open.of(job.session);
  return (
    own.jobs >= LIMITS.open_jobs_per_session ||
    own.input_bytes + job.input.length > LIMITS.open_input_bytes_per_session ||
    // A session with nothing open always gets a place, however full others have made the queue.
    (open.total.jobs >= LIMITS.open_jobs && own.jobs > 0)
  );
}
