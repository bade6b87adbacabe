import { endGrantsOf } from "../gate/operator-grants.ts";
import type { Transaction } from "../store/store.ts";

/** Ends the session's token and grants. Its plans are the caller's to end. */
export function markRevoked(tx: Transaction, session: string, locked_out = false): void {
  tx.sessions.update(session, { state: "revoked", paused: 0, locked_out: locked_out ? 1 : 0 });
  tx.sessions.updateIndexed(session, { has_ended: 1 });
  tx.audit.append("session.revoked", { session }, locked_out ? { context: { locked_out } } : {});
  endGrantsOf(tx, session, "The session was revoked.");
}

/** Call when a plan has begun or ended. Nobody has the token of `toolward run` or `wrap`, so those sessions end with their plans. */
export function notePlansChanged(tx: Transaction, id: string): void {
  const { made_by, state } = tx.sessions.get(id);
  if (state !== "active" || (made_by !== "run" && made_by !== "wrap")) return;
  const hasEnded = tx.plans.liveOf(id).length === 0;
  tx.sessions.updateIndexed(id, { has_ended: hasEnded ? 1 : 0 });
  if (hasEnded) endGrantsOf(tx, id, "The session has ended.");
}
