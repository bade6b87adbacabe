import type { Target } from "../../../sandbox/net/hosts.ts";
import { AllowedHosts } from "../../../sandbox/net/proxy/allowed-hosts.ts";
import { ProxyError } from "../../../sandbox/net/proxy/proxy-error.ts";
import { LIMITS } from "../../base/limits.ts";
import type { Config } from "../../config/config.ts";
import { askForHost, entryToAskFor } from "../../gate/host-approvals.ts";
import { entriesOfGrant, grantReason, hostGrantsOf } from "../../gate/operator-grants.ts";
import type { Policies } from "../../gate/policies.ts";
import type { EventDetails, Subject } from "../../store/audit/audit-log.ts";
import type { Store } from "../../store/store.ts";
import type { Approval } from "../../store/tables/approvals.ts";
import type { OperatorGrant } from "../../store/tables/operator-grants.ts";
import type { Plan } from "../../store/tables/plans.ts";
import { hostsOfSession } from "../../store/tables/sessions.ts";

export interface HostRulesParts {
  store: Store;
  policies: Policies;
  config: Config;
}

type HostEvent = "host.reached" | "host.refused";

/** A host is recorded again when another grant lets it through. */
const keyOf = ({ host, port }: Target, grant = ""): string => `${host} ${port} ${grant}`;

/** Which hosts one plan's jail may reach, and the record of what it has tried. */
export class HostRules {
  readonly #parts: HostRulesParts;
  readonly #plan: Plan | undefined;
  /** The hosts that are in the log, or on their way there. Each is recorded once. */
  readonly #recorded = {
    "host.reached": new Map<string, Promise<void>>(),
    "host.refused": new Map<string, Promise<void>>(),
  };

  /** Without a plan, they are for a jail in which an MCP server is only asked for its tools. */
  constructor(parts: HostRulesParts, plan: Plan | undefined) {
    this.#parts = parts;
    this.#plan = plan;
  }

  get session(): string | undefined {
    return this.#plan?.session;
  }

  get entries(): string[] {
    return [...this.#listed(), ...this.#grants().flatMap(entriesOfGrant)];
  }

  /** The `allowed_hosts` of the session and of the profile. */
  #listed(): string[] {
    if (!this.#plan) return [];
    const { store, policies } = this.#parts;
    const ofProfile = policies.of(this.#plan).profile.guards.allowed_hosts;
    return [...hostsOfSession(store.sessions.get(this.#plan.session)), ...ofProfile];
  }

  /** An unattended profile refuses where another would ask, and a grant lifts no refusal. */
  #grants(): OperatorGrant[] {
    const { store, policies } = this.#parts;
    if (!this.#plan || store.operatorGrants.size === 0) return [];
    const { unattended } = policies.of(this.#plan).profile;
    return unattended ? [] : hostGrantsOf(store, this.#plan);
  }

  /** The grant without which the target would be refused, for its name or for the addresses that it leads to. */
  #decidingGrant(target: Target, addresses: string[]): OperatorGrant | undefined {
    const grants = this.#grants();
    if (grants.length === 0) return undefined;
    const listed = new AllowedHosts(this.#listed());
    const hasName = (hosts: AllowedHosts) => hosts.covers(target);
    const leadsThere = (hosts: AllowedHosts) => addresses.some((address) => hosts.mayLeadTo(target, address));
    const lacking = [hasName, leadsThere].find((passes) => !passes(listed));
    return lacking && grants.find((grant) => lacking(new AllowedHosts(entriesOfGrant(grant))));
  }

  /** Resolves once the host is on disk. If it rejects, the connection must not be made. */
  async recordReached(target: Target, addresses: string[], job: string | undefined): Promise<void> {
    const limit = LIMITS.recorded_hosts;
    const grant = this.#decidingGrant(target, addresses);
    if (this.#isFull("host.reached", keyOf(target, grant?.id)))
      throw new ProxyError(
        429,
        `a plan may reach ${limit} different hosts, and this one has. Go on with those, or in a new plan.`,
      );
    const details = grant ? { guard_name: "grant", result: "allowed", reason: grantReason(grant) } : {};
    await this.#once("host.reached", target, job, details, grant?.id);
  }

  async recordRefused(target: Target, job: string | undefined, reason: string): Promise<void> {
    if (this.#isFull("host.refused", keyOf(target))) return;
    await this.#once("host.refused", target, job, {
      guard_name: "allowed_hosts",
      result: "denied",
      reason,
    }).catch(() => {});
  }

  /** Asks the operator for a host if that can be done, and says what a model should do next. */
  async ask(target: Target, job: string | undefined): Promise<string> {
    const approval = await this.#approvalFor(target, job).catch(() => undefined);
    if (approval?.state === "pending")
      return `The operator has been asked to allow it (${approval.id}). Try again once that is approved, or go on without it.`;
    if (approval)
      return `The operator has denied it${approval.reason ? ` (${approval.reason})` : ""}. Go on without it.`;
    return `Go on without it, or ask the user for \`--allow-host ${entryToAskFor(target)}\`.`;
  }

  async #approvalFor(target: Target, job: string | undefined): Promise<Approval | undefined> {
    const { store, policies, config } = this.#parts;
    const plan = this.#plan;
    if (!plan || policies.of(plan).profile.unattended) return undefined;
    return store.commit((tx) =>
      tx.plans.get(plan.id).ended_ms === null
        ? askForHost(tx, plan, target, job, config.approval_timeout_s)
        : undefined,
    );
  }

  #isFull(type: HostEvent, key: string): boolean {
    const recorded = this.#recorded[type];
    return !recorded.has(key) && recorded.size >= LIMITS.recorded_hosts;
  }

  #once(
    type: HostEvent,
    { host, port }: Target,
    job: string | undefined,
    details: EventDetails,
    grant?: string,
  ): Promise<void> {
    const recorded = this.#recorded[type];
    const key = keyOf({ host, port }, grant);
    const earlier = recorded.get(key);
    if (earlier) return earlier;
    const subject: Subject = { session: this.#plan?.session, plan: this.#plan?.id, job };
    const isLast = recorded.size === LIMITS.recorded_hosts - 1;
    const recording = this.#parts.store.commit((tx) => {
      const tool = job && tx.jobs.find(job)?.tool;
      tx.audit.append(type, subject, { ...details, context: { host, port, tool, grant } });
      if (isLast) tx.audit.append("host.limit_met", subject, { context: { of: type } });
    });
    recorded.set(key, recording);
    recording.catch(() => recorded.delete(key));
    return recording;
  }
}
