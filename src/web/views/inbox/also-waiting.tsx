import type { GrantScope } from "../../../../runtime/protocol/operator-grants.ts";
import { counted, number } from "../../format.ts";
import { client } from "../../live.ts";
import { SessionName } from "../../parts/session-name.tsx";
import { Code, Line } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";

const NAMED = 5;

/** The other requests that wait now, and that remembering these would let through unread. */
export function AlsoWaiting({ ids, scope }: { ids: string[]; scope: GrantScope }) {
  const { value, error } = useQuery(
    () => client.call("grant.preview", { ids, remember: scope, limit: NAMED }),
    [],
    { on: ofType("approval") },
  );
  if (error)
    return (
      <span class="also-waiting">
        <Line text={error} />
      </span>
    );
  if (!value) return <span class="muted loading">Looking for other requests that this would answer…</span>;
  const { approvals, count } = value;
  if (count === 0) return null;
  return (
    <span class="also-waiting">
      <b>This also lets {counted(count, "waiting request")} go ahead:</b>
      {approvals.map(({ id, session, subject, tool }) => (
        <span key={id}>
          <Code text={subject || tool} /> of <SessionName id={session} plain />
        </span>
      ))}
      {count > approvals.length && <span>and {number(count - approvals.length)} more</span>}
    </span>
  );
}
