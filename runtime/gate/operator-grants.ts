// Which of the operator's grants hold for a plan, and how a grant begins and ends.

import { parseHostRule, showRule } from "../../sandbox/net/hosts.ts";
import { isPackageList } from "../../sandbox/net/packages/lists.ts";
import { WEB_PORTS } from "../../sandbox/net/proxy/allowed-hosts.ts";
import { newId } from "../base/ids.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { Approval } from "../store/tables/approvals.ts";
import { type OperatorGrant, placeOf, placesOf } from "../store/tables/operator-grants.ts";
import type { Plan } from "../store/tables/plans.ts";

export type GrantTerms = Omit<OperatorGrant, "id" | "created_ms">;

/** The narrowest grant that covers this version of the tool in the plan. */
export function grantForTool(
  { operatorGrants }: Store,
  plan: Plan,
  tool: string,
  version: string,
): OperatorGrant | undefined {
  if (operatorGrants.size === 0) return undefined;
  return placesOf(plan)
    .map((place) => operatorGrants.findAt(place, "tool", tool))
    .find((grant) => grant?.version === version);
}

/** Narrowest first. */
export const hostGrantsOf = ({ operatorGrants }: Store, plan: Plan): OperatorGrant[] =>
  placesOf(plan).flatMap((place) => operatorGrants.allAt(place, "host"));

/** A host is asked for without a port only as a web site. In `allowed_hosts`, that name would cover every port. */
export function entriesOfGrant({ name }: Pick<OperatorGrant, "name">): string[] {
  const rule = isPackageList(name) ? undefined : parseHostRule(name);
  return rule && rule.port === undefined ? WEB_PORTS.map((port) => showRule({ ...rule, port })) : [name];
}

/** The reason that each event and explanation gives for what a grant has decided. */
export const grantReason = ({ id, name, scope }: OperatorGrant): string =>
  `The operator allowed ${name} for this ${scope}, without being asked again (${id}).`;

function contextOf({ id, kind, name, version, scope, workspace, approval }: OperatorGrant): object {
  const project = scope === "project" ? workspace : undefined;
  return { grant: id, kind, name, tool_version: version ?? undefined, scope, project, approval };
}

/** Returns the grant that the place already has, if it is the same. One for another version of the tool is replaced. */
export function makeGrant(tx: Transaction, terms: GrantTerms, approval: Approval): OperatorGrant {
  const earlier = tx.operatorGrants.findAt(placeOf(terms), terms.kind, terms.name);
  if (earlier?.version === terms.version) return earlier;
  if (earlier) endGrant(tx, earlier, "ended", "A grant for another version of the tool took its place.");
  const grant = tx.operatorGrants.insert({ ...terms, id: newId("grt"), created_ms: Date.now() });
  tx.audit.append("grant.created", approval, { context: contextOf(grant) });
  return grant;
}

export function endGrant(
  tx: Transaction,
  grant: OperatorGrant,
  how: "revoked" | "ended",
  reason?: string,
): void {
  const { scope, session, plan } = grant;
  const subject = { plan: { session, plan }, session: { session }, project: {} }[scope];
  tx.operatorGrants.remove(grant);
  tx.audit.append(`grant.${how}`, subject, { reason, context: contextOf(grant) });
}

/** For a plan or a session that ends, by its id. */
export function endGrantsOf(tx: Transaction, place: string, reason: string): void {
  for (const kind of ["tool", "host"] as const)
    for (const grant of tx.operatorGrants.allAt(place, kind)) endGrant(tx, grant, "ended", reason);
}
