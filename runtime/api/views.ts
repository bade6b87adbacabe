// Stored rows, as callers see them.

import { toUsd } from "../base/money.ts";
import { isoTime } from "../base/time.ts";
import type { ApprovalGrounds } from "../gate/approvals.ts";
import type { Policies } from "../gate/policies.ts";
import { scopesOf } from "../gate/remembering.ts";
import type { Decision } from "../policy/facts.ts";
import { whyAllowed } from "../protocol/decisions.ts";
import type { ApprovalView, DecisionView, JobView, PlanView } from "../protocol/shapes.ts";
import type { Store } from "../store/store.ts";
import type { Approval } from "../store/tables/approvals.ts";
import { failureOf, type JobSummary } from "../store/tables/job.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { Services } from "./services.ts";

const timeOrNull = (ms: number | null): string | null => (ms === null ? null : isoTime(ms));

export function planView(store: Store, policies: Policies, plan: Plan): PlanView {
  const { profile, guardrails } = policies.of(plan);
  return {
    id: plan.id,
    session: plan.session,
    phase: plan.phase,
    state: plan.state,
    profile: { name: profile.name, source: plan.profile_source },
    action: plan.action,
    guardrails,
    workspace: plan.workspace,
    steps: plan.steps,
    changed_files: plan.changed_files,
    spent: toUsd(plan.spent),
    held: toUsd(store.jobs.open.of(plan.id).held),
    created_at: isoTime(plan.created_ms),
    ended_at: timeOrNull(plan.ended_ms),
  };
}

export function jobView(job: JobSummary & { output?: string | null }): JobView {
  return {
    id: job.id,
    plan: job.plan,
    tool: job.tool,
    state: job.state,
    step: job.step_label ?? undefined,
    parent: job.parent ?? undefined,
    output: job.output ? JSON.parse(job.output) : undefined,
    // While a job is open, its stored error is only that of an earlier attempt.
    error: job.ended_ms === null ? undefined : failureOf(job),
    approval: job.approval ?? undefined,
    attempts: job.attempts,
    cost: toUsd(job.cost),
    created_at: isoTime(job.created_ms),
    ended_at: timeOrNull(job.ended_ms) ?? undefined,
  };
}

export function approvalView(parts: Pick<Services, "store" | "tools">, approval: Approval): ApprovalView {
  const { questions, confidence, factors } = JSON.parse(approval.grounds) as ApprovalGrounds;
  return {
    id: approval.id,
    kind: approval.kind,
    session: approval.session,
    plan: approval.plan,
    job: approval.job,
    tool: approval.tool,
    input: JSON.parse(approval.input),
    cost: toUsd(approval.cost),
    reasons: questions.map(({ message }) => message),
    rules: questions.map(({ rule }) => rule),
    confidence,
    factors,
    can_remember: scopesOf(parts, approval),
    state: approval.state,
    reason: approval.reason,
    created_at: isoTime(approval.created_ms),
    expires_at: timeOrNull(approval.expires_ms),
    decided_at: timeOrNull(approval.decided_ms),
  };
}

export function decisionView(decision: Decision): DecisionView {
  if (decision.verdict === "deny") {
    return { decision: "deny", code: decision.code, rules: [decision.rule], reasons: [decision.message] };
  }
  const { verdict, confidence, factors } = decision;
  const grounds =
    verdict === "ask" ? decision.questions : [{ rule: decision.rule, message: whyAllowed(decision.rule) }];
  return {
    decision: verdict,
    rules: grounds.map(({ rule }) => rule),
    reasons: grounds.map(({ message }) => message),
    confidence,
    factors,
  };
}
