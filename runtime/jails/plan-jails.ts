import { LRUCache } from "lru-cache";
import type { Jail, ProgramStarter } from "../../sandbox/process/launcher.ts";
import { LIMITS } from "../base/limits.ts";
import type { Plan } from "../store/tables/plans.ts";
import { PlanNetwork } from "./network/plan-network.ts";
import type { PlanFiles } from "./plan-files.ts";
import { PlanJail, type PlanJailParts } from "./plan-jail.ts";

/** The jails of the open plans. It stops those that have been idle for long, or are too many. */
export class PlanJails {
  readonly #parts: PlanJailParts;
  readonly #jails = new Map<string, PlanJail>();
  readonly #idle: LRUCache<PlanJail, PlanJail>;

  constructor(parts: PlanJailParts, idle_s: number) {
    this.#parts = parts;
    this.#idle = new LRUCache({
      max: LIMITS.idle_jails,
      ttl: Math.ceil(idle_s * 1000),
      ttlAutopurge: true,
      dispose: (jail, _, cause) => void (cause !== "delete" && jail.stop()),
    });
  }

  of(plan: Plan): PlanJail {
    let jail = this.#jails.get(plan.id);
    if (!jail) {
      if (plan.ended_ms !== null) throw new Error(`The plan is ${plan.state}.`);
      jail = new PlanJail(this.#parts, plan, {
        idle: (it) => void (this.#jails.has(plan.id) ? this.#idle.set(it, it) : it.stop()),
        busy: (it) => this.#idle.delete(it),
      });
      this.#jails.set(plan.id, jail);
    }
    return jail;
  }

  /** Undefined for a plan that has had no use for a jail, or has ended. */
  find(plan: string): PlanJail | undefined {
    return this.#jails.get(plan);
  }

  /** Undefined for a plan that has run no program on its files. */
  filesOf(plan: string): PlanFiles | undefined {
    return this.#jails.get(plan)?.files;
  }

  /** Brings the running jails of one session, or of all, into line with the hosts that they may reach. */
  async applyNewHosts(session?: string): Promise<void> {
    await Promise.all([...this.#jails.values()].map(({ network }) => network?.applyNewHosts(session)));
  }

  /** Lets the one program of a jail that is no plan's reach these hosts, for as long as that jail runs. */
  async withHosts(jail: Jail, own_hosts: string[]): Promise<ProgramStarter> {
    if (own_hosts.length === 0) return jail;
    const program = new PlanNetwork(this.#parts, undefined).of(jail).join({ job: undefined, own_hosts });
    await program.ready;
    return program;
  }

  /** For a plan that has ended, once its programs have. */
  async release(plan: string): Promise<void> {
    const jail = this.#jails.get(plan);
    if (!jail) return;
    this.#jails.delete(plan);
    this.#idle.delete(jail);
    await Promise.all([jail.stop(), jail.network?.forwards.closeAll()]);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#jails.keys()].map((plan) => this.release(plan)));
  }
}
