// How an approval is asked for, and how it is closed.

import { newId } from "../base/ids.ts";
import type { Config } from "../config/config.ts";
import type { Assessment, Question } from "../policy/facts.ts";
import type { Transaction } from "../store/store.ts";
import type { Approval, ApprovalState, ApprovalSummary } from "../store/tables/approvals.ts";
import type { Plan } from "../store/tables/plans.ts";
import { type Refused, refused } from "./ruling.ts";

/** What `approval.grounds` holds. */
export interface ApprovalGrounds extends Assessment {
  questions: Question[];
}

export type ApprovalTimeout = Config["approval_timeout_s"];
export type ApprovalDecision = "approved" | "denied" | "expired";

interface ApprovalRequest extends Pick<Approval, "kind" | "job" | "tool" | "input" | "covers" | "cost"> {
  timeout_s: ApprovalTimeout;
}

export function requestApproval(
  tx: Transaction,
  plan: Plan,
  { timeout_s, ...request }: ApprovalRequest,
  { questions, confidence, factors }: ApprovalGrounds,
  context: object,
): Approval {
  const created_ms = Date.now();
  const approval = tx.approvals.insert({
    ...request,
    id: newId("apr"),
    session: plan.session,
    plan: plan.id,
    grounds: JSON.stringify({ questions, confidence, factors }),
    state: "pending",
    reason: null,
    created_ms,
    expires_ms: timeout_s ? created_ms + Math.round(timeout_s * 1000) : null,
    decided_ms: null,
  });
  const rules = questions.map(({ rule }) => rule);
  const reasons = questions.map(({ message }) => message);
  tx.audit.append("approval.requested", approval, {
    guard_name: rules[0],
    result: "asked",
    reason: reasons.join(" "),
    context: { ...context, approval: approval.id, rules, reasons },
  });
  return approval;
}

export function closeApproval(
  tx: Transaction,
  approval: ApprovalSummary,
  state: Exclude<ApprovalState, "pending">,
  reason: string | null,
  grant?: string,
): void {
  // Only an approval gets a `guard_name`, which puts it in the plan's trail. A denial is there as the call's refusal.
  const decision = state === "approved" ? { guard_name: "approval", result: "approved" } : {};
  tx.audit.append(`approval.${state}`, approval, {
    ...decision,
    reason,
    context: { approval: approval.id, tool: approval.tool, grant },
  });
  tx.approvals.decide(approval.id, state, reason);
}

/** What the agent is told of a call that was not approved. */
export function refusalAfter(
  decision: Exclude<ApprovalDecision, "approved">,
  reason: string | null,
): Refused {
  const message =
    decision === "denied"
      ? `The operator denied this call${reason ? `: ${reason}` : ""}${/[.!?]$/.test(reason ?? "") ? "" : "."} Do not send it again as it is.`
      : "Nobody decided on this call before its approval expired. Call again to ask again.";
  return refused(`approval_${decision}`, "approval", message);
}
