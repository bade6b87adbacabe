// What the caps leave: for a call whose hold depends on that, and for the operator.

import type { Micros } from "../base/money.ts";
import type { Refusal } from "../policy/facts.ts";
import { type Cap, liveCaps } from "../policy/limit-checks.ts";
import type { Store } from "../store/store.ts";
import type { Job } from "../store/tables/job.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { Session } from "../store/tables/sessions.ts";

/** What the tightest cap leaves. Both are infinite where there is no cap. */
export interface Wallet {
  /** Neither spent nor held. */
  free: Micros;
  /** What would be free if every other hold ended without a charge. */
  unspent: Micros;
}

export interface Hold {
  micros: Micros;
  /** That much is not free yet. The call holds nothing, and stays in the queue until other holds have ended. */
  mustWait?: boolean;
}

export const heldNow = ({ micros, mustWait }: Hold): Micros => (mustWait ? 0 : micros);

/** Called inside the gate's transaction. The policy still refuses a hold that passes a cap. */
export type HoldFrom = (wallet: Wallet) => Hold | Refusal;

/** A cap, with what counts against it. */
export interface CapUse extends Cap {
  spent: Micros;
  held: Micros;
}

export const unspentOf = ({ limit, spent }: CapUse): Micros => limit - spent;

/** Every cap on a call in this plan or, without one, in a new plan. */
export function capUses(
  store: Store,
  session: Session,
  plan: Plan | undefined,
  frozen: Cap[],
  day_cap: Micros | null,
): CapUse[] {
  const { open } = store.jobs;
  const sums = {
    plan: { spent: plan?.spent ?? 0, held: open.of(plan?.id ?? "").held },
    session: { spent: session.spent, held: open.of(session.id).held },
    day: { spent: store.spend.today(), held: open.total.held },
  };
  const caps = [...frozen, ...liveCaps({ session_cap: session.max_cost, day_cap })];
  return caps.map((cap) => ({ ...cap, ...sums[cap.scope] }));
}

export function walletOf(store: Store, job: Job, frozen: Cap[], day_cap: Micros | null): Wallet {
  const uses = capUses(store, store.sessions.get(job.session), store.plans.get(job.plan), frozen, day_cap);
  const wallet = { free: Infinity, unspent: Infinity };
  for (const { limit, spent, held } of uses) {
    wallet.unspent = Math.min(wallet.unspent, limit - spent);
    wallet.free = Math.min(wallet.free, limit - spent - held + job.held);
  }
  return wallet;
}
