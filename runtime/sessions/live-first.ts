// Lists sessions by liveness, and newest first within each kind. Its cost does not depend on how many have ended.
import type { Liveness } from "../protocol/session-view.ts";
import { type Page, type PageQuery, takePage } from "../store/engine/sql.ts";
import type { Store } from "../store/store.ts";
import type { Session } from "../store/tables/sessions.ts";
import type { Presence } from "./presence.ts";

/** A cursor is a row's number plus its kind's start, so that cursors fall all through the list. */
const STARTS = { live: 2 * 2 ** 40, idle: 2 ** 40, ended: 0 } as const;

type Placed = Session & { cursor: number };

export function listLiveFirst(
  { sessions }: Store,
  presence: Presence,
  {
    liveness: only,
    cursor = Number.MAX_SAFE_INTEGER,
    limit,
  }: PageQuery & { liveness?: Liveness | undefined },
): Page<Session> {
  const live = presence.liveSessions();
  const liveIds = new Set(live.map(({ id }) => id));

  function rowsOf(liveness: Liveness, below: number): Session[] {
    if (liveness === "live") return live;
    if (liveness === "ended")
      return sessions.list({ cursor: below, limit: limit + 1 }, { has_ended: 1 }).rows;
    const { rows } = sessions.list({ cursor: below, limit: limit + 1 + live.length }, { has_ended: 0 });
    return rows.filter(({ id }) => !liveIds.has(id));
  }

  function* inOrder(): Generator<Placed> {
    for (const [liveness, start] of Object.entries(STARTS) as [Liveness, number][]) {
      if (only && only !== liveness) continue;
      yield* rowsOf(liveness, cursor - start)
        .map((session) => ({ ...session, cursor: start + sessions.cursorOf(session.id) }))
        .filter((session) => session.cursor < cursor)
        .sort((a, b) => b.cursor - a.cursor);
    }
  }

  return takePage(inOrder(), limit);
}

export function countByLiveness({ sessions }: Store, presence: Presence): Record<Liveness, number> {
  const { all, not_ended } = sessions.counts();
  const live = presence.liveSessions().length;
  return { live, idle: not_ended - live, ended: all - not_ended };
}
