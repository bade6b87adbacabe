import { useState } from "preact/hooks";
import { LIMITS } from "../../../../runtime/base/limits.ts";
import type { DecisionView, EventView } from "../../../../runtime/protocol/shapes.ts";
import { clock, words } from "../../format.ts";
import { client } from "../../live.ts";
import { Action, Loaded, More, toneOf } from "../../parts/basics.tsx";
import { DecisionReasons } from "../../parts/policy.tsx";
import { Block, Json, Line, Text } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";

const FIRST_EVENTS = 200;

export function JobDetail({ id }: { id: string }) {
  const [limit, setLimit] = useState(FIRST_EVENTS);
  const own = { on: ({ job }: EventView) => job === id };
  const job = useQuery(() => client.call("job.get", { id }), [], own);
  const history = useQuery(() => client.call("events.list", { job: id, after: 0, limit }), [limit], own);
  return (
    <div class="columns">
      <Loaded query={job}>
        {({ input, output, error, ended_at }) => (
          <div>
            <h3>Input</h3>
            <Json value={input} />
            {ended_at && <h3>{error ? "Error" : "Output"}</h3>}
            {error && <Block text={`${error.code}: ${error.message}\n${error.stack ?? ""}`.trim()} />}
            {ended_at && !error && <Json value={output} />}
            {!ended_at && (
              <Action run={() => client.call("job.cancel", { id, wait_ms: 0 })}>Cancel job</Action>
            )}
          </div>
        )}
      </Loaded>
      <Loaded query={history}>
        {({ events }) => (
          <div>
            <h3>Decisions, attempts and logs of {id}</h3>
            <ol class="history">
              {events.map((event) => (
                <HistoryEntry key={event.seq} event={event} />
              ))}
            </ol>
            <More
              if={events.length === limit && limit < LIMITS.page_rows}
              show={() => setLimit(LIMITS.page_rows)}
            >
              Show later events
            </More>
          </div>
        )}
      </Loaded>
    </div>
  );
}

function HistoryEntry({ event: { at, type, guard_name, result, reason, context } }: { event: EventView }) {
  const { attempt, verdict, ...recorded } = context as Partial<DecisionView> & {
    attempt?: number;
    verdict?: string;
  };
  const name = type.replace(/^job\./, "");
  const isAttempt = attempt && (name === "admitted" || name === "attempt_failed");
  return (
    <li class={toneOf(result ?? name)}>
      <small>{clock(at)}</small>
      <div>
        <b>{words(name).replace(".", " ")}</b> {isAttempt && <small>attempt {attempt}</small>}
        {verdict && <Line text={words(verdict)} />}
        {guard_name ? (
          <DecisionReasons rules={[guard_name]} reasons={[reason ?? `It was ${result} by`]} {...recorded} />
        ) : (
          <p class={name === "log" ? "log" : ""}>
            <Text text={reason ?? ""} />
          </p>
        )}
      </div>
    </li>
  );
}
