import { useState } from "preact/hooks";
import { LIMITS } from "../../../../runtime/base/limits.ts";
import type { SessionView } from "../../../../runtime/protocol/shapes.ts";
import { money } from "../../format.ts";
import { client } from "../../live.ts";
import { Action, Badge, Card, Loaded, More, Spend } from "../../parts/basics.tsx";
import { Confirm } from "../../parts/confirm.tsx";
import { Table } from "../../parts/table.tsx";
import { Line } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";

const STEP = 10;

export function Sessions() {
  const [limit, setLimit] = useState(STEP);
  const query = useQuery(() => client.call("session.list", { limit }), [limit], {
    on: ({ session }) => session !== undefined,
    gap_ms: 500,
  });
  return (
    <Card title="Sessions">
      <Loaded query={query}>
        {({ sessions, next_cursor }) => (
          <>
            <Table
              rows={sessions}
              keyOf={({ id }) => id}
              empty={
                <>
                  No agent has a session yet. Make one with <code class="chip">toolward session create</code>
                </>
              }
              cells={{
                Session: ({ id, name }) => (
                  <b>
                    <Line text={name ?? id} />
                  </b>
                ),
                State: ({ state, breaker_open }) => (
                  <Badge of={breaker_open && state === "active" ? "breaker_open" : state} />
                ),
                Profile: ({ profile }) => <Line text={profile ?? "by tier"} />,
                Spend: ({ spent, held, max_cost }) => <Spend spent={spent} held={held} cap={max_cost} />,
                Actions: (session) => session.state === "active" && <Controls session={session} />,
              }}
            />
            <More if={next_cursor} show={() => setLimit(Math.min(limit * 4, LIMITS.page_rows))}>
              Show older sessions
            </More>
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Controls({ session: { id, name, spent, max_cost, breaker_open } }: { session: SessionView }) {
  const setCap = (form: FormData) =>
    client.call("session.update", { id, max_cost: form.get("cap") === "" ? null : Number(form.get("cap")) });
  return (
    <div class="row end">
      {breaker_open && (
        <Action run={() => client.call("session.resume", { id })} done="The session may go on.">
          Reset breaker
        </Action>
      )}
      <Confirm verb="Set cap" title="Set the session's cap" done="The cap is set." run={setCap}>
        <p>
          <Line text={name ?? id} /> has spent {money(spent)}. The caps of its plans and profile still hold.
        </p>
        <label>
          Cap in US dollars (empty for none)
          <input name="cap" type="number" min="0" step="any" defaultValue={`${max_cost ?? ""}`} />
        </label>
      </Confirm>
    </div>
  );
}
