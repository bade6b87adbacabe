import type { Params, Result } from "../../../../runtime/protocol/methods.ts";
import { client } from "../../live.ts";
import { type Query, useQuery } from "../../query.ts";

/** An agent connects and leaves without an event. */
export const LIVENESS_CHECK_MS = 3000;

/** A page of the sessions, live ones first. */
export function useSessions(params: Params<"session.list">): Query<Result<"session.list">> {
  return useQuery(
    () => client.call("session.list", { ...params, order: "live_first" }),
    [JSON.stringify(params)],
    {
      on: ({ session }) => session !== undefined,
      every_ms: LIVENESS_CHECK_MS,
      gap_ms: 300,
    },
  );
}
