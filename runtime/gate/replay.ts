// Judges a recorded decision again, by another policy and with the counts of that moment.
import type { Target } from "../../sandbox/net/hosts.ts";
import { AllowedHosts, entryFor } from "../../sandbox/net/proxy/allowed-hosts.ts";
import { costToMicros } from "../base/money.ts";
import type { Decision, ToolFacts } from "../policy/facts.ts";
import type { Policy } from "../policy/policy.ts";
import type { Job } from "../store/tables/job.ts";
import { countersIn, type DecisionRecord } from "./decision-record.ts";
import { UNASSESSED } from "./host-approvals.ts";
import { type RefusedOperationRecord, refusalWithoutPerson } from "./operation-gate.ts";

/** The record of a call that got as far as the policy. */
export type PolicyRecord = DecisionRecord & Required<Pick<DecisionRecord, "counters" | "tool_version">>;

export const reachedPolicy = (record: DecisionRecord): record is PolicyRecord =>
  record.counters !== undefined && record.tool_version !== undefined;

/** Undefined if a rule reads the call's input, and that was not kept whole. */
export function replayCall(
  policy: Policy,
  tool: ToolFacts,
  job: Job,
  record: PolicyRecord,
): Decision | undefined {
  if (record.input_cut && policy.readsInput(tool)) return undefined;
  const cost = record.cost === undefined ? tool.cost : costToMicros(record.cost);
  const consent = record.had_grant && "grant";
  return policy.decideCall(tool, JSON.parse(job.input), countersIn(record.counters), consent, cost);
}

/** Only an agent's operation is ever refused, so this is one. */
export function replayOperation(
  policy: Policy,
  kind: "apply" | "rollback",
  record: RefusedOperationRecord,
): Decision {
  const { counts, needs_person } = record;
  const decision = policy.decideOperation(kind, counts);
  if (!needs_person || decision.verdict === "deny") return decision;
  if (decision.verdict === "allow") return { verdict: "deny", ...refusalWithoutPerson(needs_person) };
  return { ...decision, questions: [...decision.questions, needs_person] };
}

/** For a host that was refused because nothing allowed it. */
export function replayHost({ profile }: Policy, target: Target): Decision {
  if (new AllowedHosts(profile.guards.allowed_hosts).covers(target))
    return { verdict: "allow", rule: "guards.allowed_hosts", ...UNASSESSED };
  const [rule, unlisted] = ["allowed_hosts", `The profile does not list ${entryFor(target)}`];
  if (profile.unattended)
    return {
      verdict: "deny",
      code: "approval_unavailable",
      rule,
      message: `${unlisted}, and is unattended.`,
    };
  const message = `${unlisted}, so the connection is refused and the operator is asked.`;
  return { verdict: "ask", questions: [{ rule, message }], ...UNASSESSED };
}
