// A recorded decision in plain words. The daemon and the page both use it.
import type { DecisionView, EventView } from "./shapes.ts";

const DECISIONS: Record<string, DecisionView["decision"]> = {
  allowed: "allow",
  queued: "allow",
  approved: "allow",
  asked: "ask",
  denied: "deny",
};

const ALLOWED_BY: Record<string, string> = {
  approval: "The operator approved it.",
  operator: "The operator did it.",
  grant: "A grant answers what the thresholds would ask.",
  "guards.allowed_hosts": "The profile lists this host.",
};

/** An event that allows has no reason of its own, which would be the same in nearly all of the log. */
export const whyAllowed = (rule: string): string =>
  ALLOWED_BY[rule] ?? "Nothing refuses this or asks about it, and the confidence is enough.";

/** Undefined for an event that records no decision. */
export function decisionIn({
  guard_name: rule,
  result = "",
  reason,
  context,
}: Pick<EventView, "guard_name" | "result" | "reason" | "context">): DecisionView | undefined {
  const decision = DECISIONS[result];
  if (rule === undefined || !decision) return undefined;
  // The reason of an approval is the operator's own remark.
  const own = result === "approved" && reason ? `The operator approved it: ${reason}` : reason;
  const {
    code,
    confidence,
    factors,
    grant,
    rules = [rule],
    reasons = [own ?? whyAllowed(rule)],
  } = context as Partial<DecisionView>;
  return { decision, code, rules, reasons, confidence, factors, grant };
}
