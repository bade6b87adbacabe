// For a call whose hold depends on the money that is left.
import type { Micros } from "../base/money.ts";
import type { Refusal } from "../policy/facts.ts";
import { type Cap, liveCaps } from "../policy/limit-checks.ts";
import type { Store } from "../store/store.ts";
import type { Job } from "../store/tables/job.ts";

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

export function walletOf(store: Store, job: Job, frozen: Cap[], day_cap: Micros | null): Wallet {
  const { open } = store.jobs;
  const session = store.sessions.get(job.session);
  const sums = {
    plan: { spent: store.plans.get(job.plan).spent, held: open.of(job.plan).held },
    session: { spent: session.spent, held: open.of(job.session).held },
    day: { spent: store.spend.today(), held: open.total.held },
  };
  const wallet = { free: Infinity, unspent: Infinity };
  for (const { scope, limit } of [...frozen, ...liveCaps({ session_cap: session.max_cost, day_cap })]) {
    const { spent, held } = sums[scope];
    wallet.unspent = Math.min(wallet.unspent, limit - spent);
    wallet.free = Math.min(wallet.free, limit - spent - held + job.held);
  }
  return wallet;
}
