import { capToMicros } from "../base/money.ts";
import type { Config } from "../config/config.ts";
import { chooseProfile, projectOf } from "../config/tiers.ts";
import type { Policies } from "../gate/policies.ts";
import { type CapUse, capUses, unspentOf } from "../gate/wallet.ts";
import { tighten } from "../policy/guardrails.ts";
import { resolveProfile } from "../policy/inheritance.ts";
import { type Cap, frozenCaps } from "../policy/limit-checks.ts";
import type { Blocked, Liveness } from "../protocol/session-view.ts";
import type { Store } from "../store/store.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { Session } from "../store/tables/sessions.ts";
import { type BindingCap, blockedByBreaker, blockedByCap } from "./blocks.ts";
import type { Presence } from "./presence.ts";

export interface Standing {
  liveness: Liveness;
  cap: BindingCap | null;
  blocked: Blocked | null;
}

interface StandingsParts {
  store: Store;
  config: Config;
  policies: Policies;
  presence: Presence;
}

/** Says of a session whether it is live, which cap leaves it least, and whether that or its breaker stops it. */
export class Standings {
  readonly #parts: StandingsParts;

  constructor(parts: StandingsParts) {
    this.#parts = parts;
  }

  of(session: Session): Standing {
    const liveness = this.#parts.presence.livenessOf(session);
    if (liveness === "ended") return { liveness, cap: null, blocked: null };
    const cap = this.#bindingCap(session);
    // A day's cap would otherwise block every session that was ever left behind.
    const isConcerned = cap?.scope !== "day" || liveness === "live" || session.refused_plan !== null;
    if (cap && isConcerned && stops(cap, session))
      return { liveness, cap, blocked: blockedByCap(session, cap) };
    return { liveness, cap, blocked: session.breaker_open ? blockedByBreaker(session) : null };
  }

  /** The blocked sessions that have an agent or an open plan, and so wait for the operator. Newest first. */
  blocked(): { session: Session; blocked: Blocked }[] {
    const { store, presence } = this.#parts;
    const idle = store.sessions.chargedOrStopped().filter((it) => presence.livenessOf(it) !== "live");
    return [...presence.liveSessions(), ...idle]
      .flatMap((session) => {
        const { blocked } = this.of(session);
        return blocked ? { session, blocked } : [];
      })
      .sort((a, b) => b.session.first_seq - a.session.first_seq);
  }

  /** A plan's caps are those of the open plan in which a call was last refused, or else of the newest open one. */
  #bindingCap(session: Session): BindingCap | null {
    const { store, config, policies } = this.#parts;
    const refused = store.plans.find(session.refused_plan ?? "");
    const plan = refused?.ended_ms === null ? refused : store.plans.newestLiveOf(session.id);
    const { profile, caps } = plan
      ? { profile: policies.of(plan).profile.name, caps: policies.of(plan).caps }
      : this.#nextPolicyOf(session);
    const uses = capUses(store, session, plan, caps, capToMicros(config.max_daily_cost));
    const [least] = uses.sort((a, b) => unspentOf(a) - unspentOf(b));
    return least ? { ...least, ...sourceOf(least, plan, profile) } : null;
  }

  /** What a new plan would freeze. */
  #nextPolicyOf({ profile, workspace }: Session): { profile: string; caps: Cap[] } {
    const { store, config } = this.#parts;
    const named = { plan: profile ?? undefined, action: undefined, project: projectOf(config, workspace) };
    const { name } = chooseProfile(config, named);
    try {
      return { profile: name, caps: frozenCaps(resolveProfile(name, store.profiles.definitions), tighten()) };
    } catch {
      // The profile is gone. `plan.create` says so, and the session must still be listed.
      return { profile: name, caps: [] };
    }
  }
}

const sourceOf = ({ scope, rule }: CapUse, plan: Plan | undefined, profile: string) => ({
  plan: scope === "plan" ? plan?.id : undefined,
  profile: /^(safety|guards)\./.test(rule) ? profile : undefined,
});

/** Whether it is used up, or would still refuse the last call. A cap of 0 is meant for free calls, and stops none of them. */
function stops(cap: CapUse, { refused_micros }: Session): boolean {
  return unspentOf(cap) < refused_micros || (unspentOf(cap) === 0 && cap.spent > 0);
}
