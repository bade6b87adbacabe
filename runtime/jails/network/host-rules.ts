import type { Target } from "../../../sandbox/net/hosts.ts";
import { ProxyError } from "../../../sandbox/net/proxy/proxy-error.ts";
import { LIMITS } from "../../base/limits.ts";
import type { Config } from "../../config/config.ts";
import { askForHost, entryToAskFor } from "../../gate/host-approvals.ts";
import type { Policies } from "../../gate/policies.ts";
import type { Subject } from "../../store/audit/audit-log.ts";
import type { Store } from "../../store/store.ts";
import type { Approval } from "../../store/tables/approvals.ts";
import type { Plan } from "../../store/tables/plans.ts";
import { hostsOfSession } from "../../store/tables/sessions.ts";

export interface HostRulesParts {
  store: Store;
  policies: Policies;
  config: Config;
}

type HostEvent = "host.reached" | "host.refused";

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
    if (!this.#plan) return [];
    const { store, policies } = this.#parts;
    const ofProfile = policies.of(this.#plan).profile.guards.allowed_hosts;
    return [...hostsOfSession(store.sessions.get(this.#plan.session)), ...ofProfile];
  }

  /** Resolves once the host is on disk. If it rejects, the connection must not be made. */
  async recordReached({ host, port }: Target, job: string | undefined): Promise<void> {
    const limit = LIMITS.recorded_hosts;
    if (this.#isFull("host.reached", `${host} ${port}`))
      throw new ProxyError(
        429,
        `a plan may reach ${limit} different hosts, and this one has. Go on with those, or in a new plan.`,
      );
    await this.#once("host.reached", { host, port }, job, {});
  }

  async recordRefused(target: Target, job: string | undefined, reason: string): Promise<void> {
    if (this.#isFull("host.refused", `${target.host} ${target.port}`)) return;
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

  #once(type: HostEvent, { host, port }: Target, job: string | undefined, details: object): Promise<void> {
    const recorded = this.#recorded[type];
    const key = `${host} ${port}`;
    const earlier = recorded.get(key);
    if (earlier) return earlier;
    const subject: Subject = { session: this.#plan?.session, plan: this.#plan?.id, job };
    const isLast = recorded.size === LIMITS.recorded_hosts - 1;
    const recording = this.#parts.store.commit((tx) => {
      const tool = job && tx.jobs.find(job)?.tool;
      tx.audit.append(type, subject, { ...details, context: { host, port, tool } });
      if (isLast) tx.audit.append("host.limit_met", subject, { context: { of: type } });
    });
    recorded.set(key, recording);
    recording.catch(() => recorded.delete(key));
    return recording;
  }
}
