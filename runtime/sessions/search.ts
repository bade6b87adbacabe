import { quote, RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { localTimeText } from "../base/time.ts";
import type { Store } from "../store/store.ts";
import type { Session } from "../store/tables/sessions.ts";
import type { Presence } from "./presence.ts";

/** Newest first. A name does not beat a client: an agent may have chosen either, to be taken for another. */
function fitting({ sessions }: Store, name: string, has_ended: 0 | 1): Session[] {
  const found = [{ name }, { client: name }].flatMap(
    (filter) => sessions.list({ limit: LIMITS.faults + 1 }, { ...filter, has_ended }).rows,
  );
  return [...new Map(found.map((it) => [it.id, it])).values()].sort((a, b) => b.first_seq - a.first_seq);
}

/** The one session that has this id, name or client. Ended ones count only if no other fits. */
export function sessionNamed(store: Store, presence: Presence, name: string): Session {
  const byId = store.sessions.find(name);
  if (byId) return byId;
  const current = fitting(store, name, 0);
  const candidates = current.length > 0 ? current : fitting(store, name, 1);
  const [first, second] = candidates;
  if (!first) throw new RequestError("not_found", `There is no session ${quote(name)}.`);
  if (!second) return first;
  const lines = candidates.slice(0, LIMITS.faults).map((it) => {
    const made = localTimeText(new Date(it.created_ms));
    return `${it.id} (${quote(it.name)}, ${presence.livenessOf(it)}, made ${made})`;
  });
  if (candidates.length > lines.length) lines.push("and older ones: see toolward session list");
  const heading = `${quote(name)} fits several sessions, so nothing was done. Give one of these ids:`;
  throw new RequestError("invalid_params", [heading, ...lines].join("\n  "));
}
