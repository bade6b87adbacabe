import { quote, RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { localTimeText } from "../base/time.ts";
import type { Store } from "../store/store.ts";
import type { Session } from "../store/tables/sessions.ts";
import type { Presence } from "./presence.ts";

/** The first of these that fits any session decides. */
const TIERS = [
  ["name", 0],
  ["client", 0],
  ["name", 1],
  ["client", 1],
] as const;

/** The one session that has this id, name or client. */
export function sessionNamed({ sessions }: Store, presence: Presence, name: string): Session {
  const byId = sessions.find(name);
  if (byId) return byId;
  for (const [column, has_ended] of TIERS) {
    const { rows, next_cursor } = sessions.list({ limit: LIMITS.faults }, { [column]: name, has_ended });
    const [first, second] = rows;
    if (first && !second) return first;
    if (!first) continue;
    const candidates = rows.map(
      (it) =>
        `${it.id} (${quote(it.name)}, ${presence.livenessOf(it)}, made ${localTimeText(new Date(it.created_ms))})`,
    );
    const more = next_cursor === undefined ? [] : ["and older ones: see toolward session list"];
    const heading = `${quote(name)} fits several sessions, so nothing was done. Give one of these ids:`;
    throw new RequestError("invalid_params", [heading, ...candidates, ...more].join("\n  "));
  }
  throw new RequestError("not_found", `There is no session ${quote(name)}.`);
}
