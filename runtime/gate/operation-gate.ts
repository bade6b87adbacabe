import { type ErrorKind, RequestError } from "../base/errors.ts";
import type { Config } from "../config/config.ts";
import type { Decision, Question, Refusal } from "../policy/facts.ts";
import type { Policy } from "../policy/policy.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { Approval } from "../store/tables/approvals.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import { closeApproval, requestApproval } from "./approvals.ts";
import type { Policies } from "./policies.ts";

/** Who asks for an operation: the agent, the operator, or the operator by approving the agent's request. */
export type Authority = "agent" | "operator" | { approval: string; reason: string | null };

export interface OperationRequest {
  kind: "apply" | "rollback";
  authority: Authority;
  /** Names exactly what would be done. An approval holds for nothing else. */
  covers: string;
  /** Why it may not be done unless a person has seen it, whatever the profile allows. */
  needsPerson?: Question | undefined;
  /** What an approver is shown, as JSON. */
  shown: string;
}

export type OperationRuling =
  | { verdict: "allow" }
  | { verdict: "ask"; approval: Approval }
  // Returned and not thrown, because the refusal's event has to be committed.
  | { verdict: "deny"; error: RequestError };

/** What the event of a refused operation holds, so that another profile can judge it again. */
export interface RefusedOperationRecord {
  counts: Parameters<Policy["decideOperation"]>[1];
  needs_person: Question | undefined;
}

const CHANGED: Question = {
  rule: "approval.covers",
  message: "The plan's changes are no longer those that were approved, so this asks again.",
};

export const isPaused = (store: Store, plan: Plan): boolean =>
  plan.state === "paused" || store.sessions.get(plan.session).paused === 1 || store.settings.isPaused;

const countsOf = (store: Store, plan: Plan, authority: Authority): RefusedOperationRecord["counts"] => ({
  tool_jobs: 0,
  tool_successes: 0,
  applied_plans: store.trackRecords.appliedPlans(plan.project),
  changed_files: plan.changed_files,
  breaker_open: authority === "agent" && store.sessions.get(plan.session).breaker_open === 1,
});

/** For what a person must see, under a profile that would ask nobody. */
export const refusalWithoutPerson = ({ rule, message }: Question): Refusal => ({
  code: rule,
  rule,
  message: `${message} Nothing was done. Roll back, read them and redo the work, or leave the apply to a person.`,
});

/** Decides on a plan's rollback or apply, and records the decision. Neither runs a tool, so neither needs a permit. */
export class OperationGate {
  readonly #policies: Policies;
  readonly #config: Config;

  constructor(policies: Policies, config: Config) {
    this.#policies = policies;
    this.#config = config;
  }

  /** Whether `rule` would let the operation go ahead, provided that an approval still covers it. It records nothing. */
  wouldAllow(store: Store, plan: Plan, request: Omit<OperationRequest, "covers" | "shown">): boolean {
    const isHeldBack = request.authority === "agent" && (request.needsPerson || isPaused(store, plan));
    return !isHeldBack && this.#decide(store, plan, request).verdict === "allow";
  }

  rule(tx: Transaction, plan: Plan, request: OperationRequest): OperationRuling {
    const { kind, authority, covers, needsPerson, shown } = request;
    const tool = `plan.${kind}`;
    const pending = tx.approvals.pendingOperation(plan.id, kind);
    const isApproved = typeof authority === "object";
    if (isApproved && pending?.id !== authority.approval)
      throw new RequestError("conflict", `The approval ${authority.approval} is no longer pending.`);
    if (authority === "agent" && isPaused(tx, plan))
      throw new RequestError("conflict", "The operator has paused this plan. Try again when it is resumed.");

    const decision = this.#decide(tx, plan, request);
    const deny = (
      { rule: guard_name, message: reason, code }: Refusal,
      error: ErrorKind,
    ): OperationRuling => {
      const record: RefusedOperationRecord = {
        counts: countsOf(tx, plan, authority),
        needs_person: needsPerson,
      };
      const details = { guard_name, result: "denied", reason, context: { tool, code, ...record } };
      tx.audit.append(`plan.${kind}_denied`, subjectOfPlan(plan), details);
      return { verdict: "deny", error: new RequestError(error, `${code}: ${reason}`) };
    };
    if (decision.verdict === "deny") return deny(decision, "forbidden");
    if (needsPerson && authority === "agent" && decision.verdict === "allow")
      return deny(refusalWithoutPerson(needsPerson), "conflict");

    const { confidence, factors } = decision;
    const context = { tool, covers, confidence, factors };
    if (decision.verdict === "ask" && pending?.covers === covers)
      return { verdict: "ask", approval: pending };
    if (pending && isApproved) closeApproval(tx, pending, "approved", authority.reason);
    else if (pending) closeApproval(tx, pending, "withdrawn", `A later ${kind} took its place.`);
    if (kind === "apply" && plan.phase === "execute") {
      tx.plans.update(plan.id, { phase: "apply" });
      tx.audit.append("plan.phase_changed", subjectOfPlan(plan), {
        context: { phase: "apply", confidence, factors },
      });
    }
    if (decision.verdict === "ask" || (isApproved && pending?.covers !== covers)) {
      const questions = (decision.verdict === "ask" ? decision.questions : [CHANGED]).concat(
        needsPerson ?? [],
      );
      const asked = {
        kind,
        job: null,
        tool,
        input: shown,
        covers,
        cost: 0,
        timeout_s: this.#config.approval_timeout_s,
      };
      const approval = requestApproval(tx, plan, asked, { questions, confidence, factors }, context);
      return { verdict: "ask", approval };
    }

    const guard_name = authority === "operator" ? "operator" : decision.rule;
    tx.audit.append(`plan.${kind}_admitted`, subjectOfPlan(plan), { guard_name, result: "allowed", context });
    return { verdict: "allow" };
  }

  #decide(
    store: Store,
    plan: Plan,
    { kind, authority }: Pick<OperationRequest, "kind" | "authority">,
  ): Decision {
    return this.#policies
      .of(plan)
      .decideOperation(kind, countsOf(store, plan, authority), authority !== "agent");
  }
}
