import { LRUCache } from "lru-cache";
import { LIMITS } from "../base/limits.ts";
import type { Plan } from "../store/tables/plans.ts";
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

  /** Undefined for a plan that has run no program on its files. */
  filesOf(plan: string): PlanFiles | undefined {
    return this.#jails.get(plan)?.files;
  }

  /** For a plan that has ended, once its programs have. */
  async release(plan: string): Promise<void> {
    const jail = this.#jails.get(plan);
    if (!jail) return;
    this.#jails.delete(plan);
    this.#idle.delete(jail);
    await jail.stop();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#jails.keys()].map((plan) => this.release(plan)));
  }
}
