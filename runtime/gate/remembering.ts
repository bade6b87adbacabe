// Which approvals can be remembered as a grant, and which other approvals a new grant answers.

import { RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { isThresholdQuestion } from "../policy/autonomy-controller.ts";
import type { Question } from "../policy/facts.ts";
import type { GrantScope } from "../protocol/operator-grants.ts";
import type { Store } from "../store/store.ts";
import type { Approval, ApprovalSummary } from "../store/tables/approvals.ts";
import { placeOf, placesOf } from "../store/tables/operator-grants.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import type { ApprovalGrounds } from "./approvals.ts";
import { isAskingForAnyOf } from "./host-approvals.ts";
import { TOOL_CHANGED } from "./judge.ts";
import { entriesOfGrant, type GrantTerms } from "./operator-grants.ts";

interface Parts {
  store: Store;
  tools: ToolRegistry;
}

/** That the tool has changed is left out: it is no setting, and would not ask about the next call. */
const lastingQuestionsOf = ({ grounds }: ApprovalSummary): Question[] =>
  (JSON.parse(grounds) as ApprovalGrounds).questions.filter(({ rule }) => rule !== TOOL_CHANGED.rule);

/** Why no grant can be made from the approval, if none can. */
function whyNotRemembered({ store, tools }: Parts, approval: Approval): string | undefined {
  const { kind, tool, covers } = approval;
  if (kind === "host") return undefined;
  if (kind !== "call") return `each ${kind} is decided by itself`;
  const questions = lastingQuestionsOf(approval);
  const other = questions.find((question) => !isThresholdQuestion(question));
  if (other) return `${other.rule} asks about it, and a grant answers only thresholds and hosts`;
  if (questions.length === 0) return "it asks only because the tool has changed";
  const current = tools.findIn(store.plans.get(approval.plan).workspace, tool);
  return current?.version === covers ? undefined : `${tool} has changed since it was asked for`;
}

/** Where the approval can be remembered. */
export function scopesOf(parts: Parts, approval: Approval): GrantScope[] {
  if (approval.state !== "pending" || whyNotRemembered(parts, approval)) return [];
  const hasProject = parts.store.plans.get(approval.plan).workspace !== null;
  return hasProject ? ["plan", "session", "project"] : ["plan", "session"];
}

const refusal = ({ id }: Approval, why: string, advice: string): RequestError =>
  RequestError.invalid([
    { path: ["remember"], message: `${id} cannot be remembered${why}. Nothing was decided. ${advice}` },
  ]);

/** The grant that remembering the approval would make. It throws if that cannot be done. */
export function termsOf(parts: Parts, approval: Approval, scope: GrantScope): GrantTerms {
  const { id, kind, tool, covers, plan, session } = approval;
  const { workspace } = parts.store.plans.get(plan);
  const why = whyNotRemembered(parts, approval);
  if (why) throw refusal(approval, `: ${why}`, "Approve it just this once.");
  if (scope === "project" && workspace === null)
    throw refusal(approval, " for a project: its session has no workspace", "Choose plan or session.");
  const covered =
    kind === "host"
      ? ({ kind, name: covers, version: null } as const)
      : ({ kind: "tool", name: tool, version: covers } as const);
  return { ...covered, scope, plan, session, workspace, approval: id };
}

/** Several approvals may ask for the same grant. */
export const distinctTerms = (all: GrantTerms[]): GrantTerms[] => [
  ...new Map(all.map((terms) => [`${terms.kind} ${terms.name} ${placeOf(terms)}`, terms])).values(),
];

export function assertRoomFor({ operatorGrants }: Store, wanted: GrantTerms[]): void {
  const added = distinctTerms(wanted).filter(
    (terms) => !operatorGrants.findAt(placeOf(terms), terms.kind, terms.name),
  );
  if (operatorGrants.size + added.length <= LIMITS.operator_grants) return;
  throw new RequestError(
    "limit_exceeded",
    `There may be ${LIMITS.operator_grants} grants. Nothing was decided. Revoke some (see: toolward grant list).`,
  );
}

function answers(grant: GrantTerms, approval: ApprovalSummary): boolean {
  if (grant.kind === "host")
    return approval.kind === "host" && isAskingForAnyOf(approval, entriesOfGrant(grant));
  if (approval.kind !== "call" || approval.tool !== grant.name || approval.covers !== grant.version)
    return false;
  const questions = lastingQuestionsOf(approval);
  return questions.length > 0 && questions.every(isThresholdQuestion);
}

/** The pending approvals that would not have been asked for under one of these grants, oldest first. */
export function answeredBy<Grant extends GrantTerms>(
  store: Store,
  grants: Grant[],
): { approval: ApprovalSummary; grant: Grant }[] {
  const byPlace = Map.groupBy(grants, placeOf);
  return store.approvals.allPending().flatMap((approval) => {
    if ((approval.expires_ms ?? Infinity) <= Date.now()) return [];
    const grant = placesOf(store.plans.get(approval.plan))
      .flatMap((place) => byPlace.get(place) ?? [])
      .find((it) => answers(it, approval));
    return grant ? { approval, grant } : [];
  });
}
