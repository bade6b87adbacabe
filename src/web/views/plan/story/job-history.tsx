import { useState } from "preact/hooks";
import { LIMITS } from "../../../../../runtime/base/limits.ts";
import type { EventView } from "../../../../../runtime/protocol/shapes.ts";
import { eventHeadline } from "../../../../text/event-sentence.ts";
import { clock, number } from "../../../format.ts";
import { client } from "../../../live.ts";
import { Loaded, More, toneOf } from "../../../parts/basics.tsx";
import { EventDecision } from "../../../parts/policy.tsx";
import { Line, Text } from "../../../parts/text.tsx";
import { useQuery } from "../../../query.ts";

const FIRST_EVENTS = 200;

/** A command's reports of progress are pieces of its output, which is shown whole elsewhere. */
const isOutput = ({ type }: EventView, tool: string): boolean =>
  type === "job.progress" && tool === "shell.exec";

export function JobHistory({ id, tool }: { id: string; tool: string }) {
  const [limit, setLimit] = useState(FIRST_EVENTS);
  const query = useQuery(() => client.call("events.list", { job: id, after: 0, limit }), [limit], {
    on: (event) => event.job === id && !isOutput(event, tool),
  });
  return (
    <Loaded query={query}>
      {({ events }) => (
        <div>
          <h3>Decisions, attempts and logs of {id}</h3>
          <ol class="history">
            {events.map((event) => !isOutput(event, tool) && <Entry key={event.seq} event={event} />)}
          </ol>
          <More
            if={events.length === limit && limit < LIMITS.page_rows}
            show={() => setLimit(LIMITS.page_rows)}
          >
            Show later events
          </More>
          {events.length === LIMITS.page_rows && (
            <p class="muted">Only the first {number(events.length)} events are listed.</p>
          )}
        </div>
      )}
    </Loaded>
  );
}

function Entry({ event }: { event: EventView }) {
  const { at, type, guard_name, result, reason = "" } = event;
  const tone = toneOf(result ?? type.replace(/^job\./, ""));
  // A command's job succeeds whatever its exit code is, so green would mislead.
  return (
    <li class={tone === "good" ? "" : tone}>
      <small>{clock(at)}</small>
      <div>
        <b>
          <Line text={eventHeadline({ ...event, guard_name: undefined })} />
        </b>
        {guard_name ? (
          <EventDecision event={event} />
        ) : (
          <p class={type === "job.log" ? "log" : ""}>
            <Text text={reason} />
          </p>
        )}
      </div>
    </li>
  );
}
