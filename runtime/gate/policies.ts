import { LRUCache } from "lru-cache";
import { LIMITS } from "../base/limits.ts";
import type { Guardrails } from "../policy/guardrails.ts";
import { Policy } from "../policy/policy.ts";
import type { Profile } from "../policy/profile.ts";
import type { Store } from "../store/store.ts";
import type { Plan } from "../store/tables/plans.ts";

interface Frozen {
  profile: Profile;
  guardrails: Guardrails;
}

/** The policies that plans have frozen, compiled once and shared by all plans with the same one. */
export class Policies {
  readonly #store: Store;
  readonly #compiled = new LRUCache<string, Policy>({ max: LIMITS.cached_policies });

  constructor(store: Store) {
    this.#store = store;
  }

  /** Inside a commit. Returns what to keep in `plan.policy`. */
  freeze(frozen: Frozen): string {
    return this.#store.snapshots.keep(frozen);
  }

  of({ policy: id }: Plan): Policy {
    let policy = this.#compiled.get(id);
    if (!policy) {
      const { profile, guardrails } = this.#store.snapshots.get<Frozen>(id);
      policy = new Policy(profile, guardrails);
      this.#compiled.set(id, policy);
    }
    return policy;
  }
}
