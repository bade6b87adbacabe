import { LRUCache } from "lru-cache";
import { withDeadline } from "../base/deadline.ts";
import { LIMITS } from "../base/limits.ts";
import { withDefaults } from "../policy/built-in-profiles.ts";
import { type Guardrails, tighten } from "../policy/guardrails.ts";
import { Policy } from "../policy/policy.ts";
import type { Profile } from "../policy/profile.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { Plan } from "../store/tables/plans.ts";

interface FrozenPolicy {
  profile: Profile;
  guardrails: Guardrails;
}

/** Stores a plan's profile and guardrails, so that a later edit of the profile leaves the plan alone. Returns `plan.policy`. */
export const freezePolicy = (tx: Transaction, frozen: FrozenPolicy): string => tx.snapshots.keep(frozen);

/** The policies that plans have frozen, compiled once and shared by all plans with the same one. */
export class Policies {
  readonly #store: Store;
  readonly #compiled = new LRUCache<string, Policy>({ max: LIMITS.cached_policies });

  constructor(store: Store) {
    this.#store = store;
  }

  of({ policy: id }: Plan): Policy {
    let policy = this.#compiled.get(id);
    if (!policy) {
      const { profile, guardrails } = this.#store.snapshots.get<FrozenPolicy>(id);
      policy = new Policy(withDefaults(profile), guardrails, withDeadline);
      this.#compiled.set(id, policy);
    }
    return policy;
  }

  /** The policy that a plan would have with another profile. Without a plan, it has no guardrails. */
  withProfile(profile: Profile, plan?: Plan): Policy {
    return new Policy(profile, plan ? this.of(plan).guardrails : tighten(), withDeadline);
  }
}
