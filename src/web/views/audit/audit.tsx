import { Download, Pause, Play } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Filter } from "../../../client/search-pages.ts";
import { download, type Message } from "../../actions.ts";
import { numberParam, paramList, setParams, toggled } from "../../address.ts";
import { counted, number } from "../../format.ts";
import { Action, Empty, ErrorBanner, Heading, More } from "../../parts/basics.tsx";
import { type AuditHead, Chain } from "./chain.tsx";
import { EventRow } from "./event.tsx";
import { exportOf } from "./export.ts";
import { currentFilter, Filters } from "./filters.tsx";
import { type EventRange, search, useStream } from "./stream.ts";

const STEP_ROWS = 100;
/** The most events that are kept in memory, however long the page is open. */
const MOST_ROWS = 1000;

function currentRange(): EventRange {
  return {
    before: numberParam("before") || undefined,
    rows: Math.min(numberParam("rows") || STEP_ROWS, MOST_ROWS),
  };
}

async function saveEvents(filter: Filter, prunedThrough: number | undefined): Promise<Message> {
  const { parts, count, isCut } = await exportOf(search, filter);
  download(isCut ? "toolward-audit-latest.jsonl" : "toolward-audit.jsonl", parts);
  const events = counted(count, "event");
  if (isCut)
    return {
      text: `Only the latest ${events} were saved. For the whole log, run: toolward audit export`,
      isError: true,
    };
  const pruned = prunedThrough ? ` Those up to ${number(prunedThrough)} were pruned, and are not in it.` : "";
  return { text: `Saved ${events}.${pruned}`, isError: false };
}

export function AuditScreen({ head }: { head: AuditHead | undefined }) {
  const [filter, { before, rows }, open] = [currentFilter(), currentRange(), paramList("open")];
  const [tries, setTries] = useState(0);
  const { events, terms, hasOlder, isSearching, prunedThrough, error } = useStream(
    filter,
    { before, rows },
    tries,
  );
  const isLive = before === undefined;
  const held = `${before ?? (events[0]?.seq ?? head?.seq ?? 0) + 1}`;
  const follow = (): void => setParams({ before: undefined, rows: undefined, open: undefined }, "push");

  // An event that is being read must not be pushed off the page, so opening one holds the stream.
  const toggle = (seq: string): void => setParams({ before: held, open: toggled(open, seq) });

  function showOlder(): void {
    if (events.length < MOST_ROWS) {
      // Counted from the rows that are shown, so that a second press while they load adds nothing.
      setParams({ before: held, rows: `${events.length + STEP_ROWS}` });
    } else {
      setParams({ before: `${events.at(-1)?.seq}`, rows: undefined, open: undefined }, "push");
      scrollTo(0, 0);
    }
  }

  return (
    <>
      <Heading title="Audit" note="Every decision and outcome, each sealed by a hash of all before it.">
        <button type="button" onClick={isLive ? () => setParams({ before: held }, "push") : follow}>
          {isLive ? <Pause size={14} /> : <Play size={14} />}
          {isLive ? "Hold the stream" : "Follow live"}
        </button>
        <Action run={() => saveEvents(filter, prunedThrough)} done={(message) => message}>
          <Download size={14} />
          {Object.values(filter).some(Boolean) ? "Export matches" : "Export"}
        </Action>
      </Heading>
      <Chain head={head} />
      <div class="card">
        <Filters terms={terms} />
        {error && <ErrorBanner error={error} retry={() => setTries(tries + 1)} />}
        {/* Always there, so that no row moves when the stream is held. */}
        <p class={`stream-state state ${isLive ? "good" : "warn"}`}>
          {isLive ? "New events appear as they come" : `Held: no event after ${number(before - 1)} is shown`}
        </p>
        <ol class="events">
          {events.map((event) => (
            <EventRow
              key={event.seq}
              event={event}
              isOpen={open.includes(`${event.seq}`)}
              toggle={() => toggle(`${event.seq}`)}
            />
          ))}
        </ol>
        {isSearching && <p class="empty loading">Searching…</p>}
        {!isSearching && !error && events.length === 0 && <Empty>No event matches.</Empty>}
        {!isSearching && !hasOlder && prunedThrough && (
          <Empty>The events up to {number(prunedThrough)} were pruned.</Empty>
        )}
        <More if={hasOlder} show={showOlder}>
          Show older events
        </More>
      </div>
    </>
  );
}
