// The life of an approval. All of these run inside a commit.

import { newId } from "../base/ids.ts";
import type { Core } from "../open.ts";
import type { Assessment, Question } from "../policy/facts.ts";
import type { Approval, ApprovalState } from "../store/tables/approvals.ts";
import type { Plan } from "../store/tables/plans.ts";

/** What `approval.grounds` holds. */
export interface ApprovalGrounds extends Assessment {
  questions: Question[];
}

type Request = Pick<Approval, "kind" | "job" | "tool" | "input" | "covers" | "cost">;

export function requestApproval(
  { store, config }: Core,
  plan: Plan,
  request: Request,
  { questions, confidence, factors }: ApprovalGrounds,
  context: object,
): Approval {
  const created_ms = Date.now();
  const approval = store.approvals.insert({
    ...request,
    id: newId("apr"),
    session: plan.session,
    plan: plan.id,
    grounds: JSON.stringify({ questions, confidence, factors }),
    state: "pending",
    reason: null,
    created_ms,
    expires_ms: config.approval_timeout_s ? created_ms + Math.round(config.approval_timeout_s * 1000) : null,
    decided_ms: null,
  });
  const rules = questions.map(({ rule }) => rule);
  const reasons = questions.map(({ message }) => message);
  store.audit.append("approval.requested", approval, {
    guard_name: rules[0],
    result: "asked",
    reason: reasons.join(" "),
    context: { ...context, approval: approval.id, rules, reasons },
  });
  return approval;
}

export function closeApproval(
  { store }: Core,
  approval: Approval,
  state: Exclude<ApprovalState, "pending">,
  reason: string | null,
): Approval {
  // Only a yes is a decision in the trail: a no is there as the refusal that follows from it.
  const decision = state === "approved" ? { guard_name: "approval", result: "approved" } : {};
  store.audit.append(`approval.${state}`, approval, {
    ...decision,
    reason,
    context: { approval: approval.id, tool: approval.tool },
  });
  return store.approvals.decide(approval, state, reason);
}
