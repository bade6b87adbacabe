// The approvals that add a host to a session.

import { parseHostRule, type Target } from "../../sandbox/net/hosts.ts";
import { isPackageList, PACKAGE_LISTS } from "../../sandbox/net/packages/lists.ts";
import { AllowedHosts, entryFor, isLocalHost } from "../../sandbox/net/proxy/allowed-hosts.ts";
import { LIMITS } from "../base/limits.ts";
import type { Transaction } from "../store/store.ts";
import type { Approval } from "../store/tables/approvals.ts";
import type { Plan } from "../store/tables/plans.ts";
import { hostsOfSession } from "../store/tables/sessions.ts";
import { type ApprovalTimeout, closeApproval, requestApproval } from "./approvals.ts";

/** No confidence is worked out for a host: it is always a person's decision. */
export const UNASSESSED = {
  confidence: 0,
  factors: { past_success: 0, familiarity: 0, risk: 0, complexity: 0 },
};
const HTTPS_PORT = 443;

export const notAllowedCause = (target: Target): string =>
  `${entryFor(target)} is not one of this session's allowed hosts.`;

/** For a registry of the user's it is that manager's list, which also covers a private address and the downloads. */
export const entryToAskFor = (target: Target): string =>
  PACKAGE_LISTS.find((list) => new AllowedHosts([list]).covers(target)) ?? entryFor(target);

/** An entry without a port stands for HTTPS. */
function targetOf(entry: string): Target | undefined {
  const rule = parseHostRule(entry);
  return rule && { host: rule.host, port: rule.port ?? HTTPS_PORT };
}

/** Names a refused registry by its list, such as `@npm`, as an approval does. */
export function hostsToAskFor(refused: string[]): string[] {
  const entries = refused.map((entry) => {
    const target = targetOf(entry);
    return target ? entryToAskFor(target) : entry;
  });
  return [...new Set(entries)];
}

/**
 * The approval that decides on this host for the plan's session: the one that waits or was denied, or else a new
 * one. Undefined if the session has no room for another.
 */
export function askForHost(
  tx: Transaction,
  plan: Plan,
  target: Target,
  job: string | undefined,
  timeout_s: ApprovalTimeout,
): Approval | undefined {
  const host = entryToAskFor(target);
  const waiting = tx.approvals.pendingHosts(plan.session);
  const earlier =
    waiting.find(({ covers }) => covers === host) ?? tx.approvals.deniedHost(plan.session, host);
  if (earlier) return earlier;
  const allowed = hostsOfSession(tx.sessions.get(plan.session));
  if (waiting.length >= LIMITS.host_approvals || waiting.length + allowed.length >= LIMITS.list_entries)
    return undefined;
  const where = isLocalHost(target.host) ? ", which is on this machine or its private network" : "";
  const list = isPackageList(host) ? ` It is one of the registries of ${host}.` : "";
  const message = `A program tried to reach ${entryFor(target)}${where}.${list} If you approve, this session's programs can send it whatever they can read.`;
  const tool = `host:${host}`;
  const request = {
    kind: "host",
    job: null,
    tool,
    input: JSON.stringify({ host, job }),
    covers: host,
    cost: 0,
    timeout_s,
  } as const;
  const grounds = { questions: [{ rule: "allowed_hosts", message }], ...UNASSESSED };
  return requestApproval(tx, plan, request, grounds, { tool, covers: host });
}

/** Whether these entries allow the host that an approval asks for. */
export function isAskingForAnyOf({ covers }: Pick<Approval, "covers">, entries: string[]): boolean {
  const target = targetOf(covers);
  return entries.includes(covers) || (target !== undefined && new AllowedHosts(entries).covers(target));
}

/** Replaces a session's hosts, and withdraws the questions that the new ones answer. */
export function setAllowedHosts(tx: Transaction, session: string, allowed_hosts: string[]): void {
  tx.sessions.update(session, { allowed_hosts: JSON.stringify(allowed_hosts) });
  tx.audit.append("session.updated", { session }, { context: { allowed_hosts } });
  for (const approval of tx.approvals.pendingHosts(session))
    if (isAskingForAnyOf(approval, allowed_hosts))
      closeApproval(tx, approval, "withdrawn", "The host is now allowed.");
}

/** Carries out approvals of hosts, once all of them are closed. */
export function addApprovedHosts(tx: Transaction, approvals: Approval[]): void {
  for (const [session, own] of Map.groupBy(approvals, (approval) => approval.session)) {
    const hosts = [...hostsOfSession(tx.sessions.get(session)), ...own.map(({ covers }) => covers)];
    setAllowedHosts(tx, session, [...new Set(hosts)]);
  }
}
