import { Download, Pause, Play } from "lucide-preact";
import { useState } from "preact/hooks";
import { LIMITS } from "../../../../runtime/base/limits.ts";
import type { EventFilter } from "../../../../runtime/protocol/event-filter.ts";
import { EVENTS } from "../../../../runtime/protocol/events.ts";
import type { EventView } from "../../../../runtime/protocol/shapes.ts";
import { download } from "../../actions.ts";
import { clock, money } from "../../format.ts";
import { client } from "../../live.ts";
import { Action, Badge, Empty, ErrorBanner, Heading, More, PlanLink } from "../../parts/basics.tsx";
import { Fold } from "../../parts/fold.tsx";
import { SessionName } from "../../parts/session-name.tsx";
import { Json, Line } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";
import { type AuditHead, Chain } from "./chain.tsx";
import { exported, PAGE_EVENTS, useStream } from "./stream.ts";

const GROUPS = [...new Set(Object.keys(EVENTS).map((type) => type.replace(/\..*/, "")))];
const RESULTS = ["allowed", "denied", "asked", "approved", "queued", "warning"];
const SUMMARY_CHARS = 200;

export function AuditScreen({ head }: { head: AuditHead | undefined }) {
  const [filter, setFilter] = useState<EventFilter>({});
  const [before, setBefore] = useState<number | undefined>(undefined);
  const [tries, setTries] = useState(0);
  const { events, isSearching, error } = useStream(filter, before, tries);
  const sessions = useQuery(() => client.call("session.list"), [], { on: ofType("session.created") });
  const isLive = before === undefined;
  const hold = (): void => setBefore(before ?? (events[0]?.seq ?? head?.seq ?? 0) + 1);
  const setting = (key: keyof EventFilter) => (event: { currentTarget: { value: string } }) => {
    setFilter({ ...filter, [key]: event.currentTarget.value || undefined });
    setBefore(undefined);
  };
  const choice = (key: keyof EventFilter, options: [value: string, label: string][]) => (
    <select aria-label={`Filter by ${key}`} onChange={setting(key)}>
      <option value="">Any {key}</option>
      {options.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
  return (
    <>
      <Heading title="Audit" note="Every decision and outcome, each sealed by a hash of all before it.">
        <button type="button" onClick={isLive ? hold : () => setBefore(undefined)}>
          {isLive ? <Pause size={14} /> : <Play size={14} />}
          {isLive ? "Hold the stream" : "Follow live"}
        </button>
        <Action run={async () => download("toolward-audit.jsonl", await exported(filter))}>
          <Download size={14} />
          {Object.values(filter).some(Boolean) ? "Export matches" : "Export"}
        </Action>
      </Heading>
      <Chain head={head} />
      <div class="card">
        <search class="card-head row">
          <input
            type="search"
            aria-label="Search"
            placeholder="Search for a tool, an id, a rule or any words"
            maxLength={LIMITS.note_chars}
            onInput={setting("text")}
          />
          {choice(
            "type",
            GROUPS.map((type) => [`${type}.`, type]),
          )}
          {choice(
            "result",
            RESULTS.map((result) => [result, result]),
          )}
          {choice("session", sessions.value?.sessions.map(({ id, name }) => [id, name ?? id]) ?? [])}
        </search>
        {error && <ErrorBanner error={error} retry={() => setTries(tries + 1)} />}
        {/* An event that is being read must not be pushed off the page. */}
        <ol class="events" onClickCapture={hold}>
          {events.map((event) => (
            <Event key={event.seq} event={event} />
          ))}
        </ol>
        {isSearching && <Empty>Searching…</Empty>}
        {!isSearching && !error && events.length === 0 && <Empty>No event matches.</Empty>}
        <More if={events.length === PAGE_EVENTS} show={() => setBefore(events.at(-1)?.seq)}>
          Show older events
        </More>
      </div>
    </>
  );
}

function Event({ event }: { event: EventView }) {
  const { seq, at, type, result, reason, context, plan, session } = event;
  const cost = typeof context.cost === "number" && context.cost > 0 && money(context.cost);
  const summary = (
    <>
      <small class="seq">{seq}</small>
      <small>{clock(at)}</small>
      <code>{type}</code>
      <span class="preview">
        <Line
          text={[context.tool ?? context.label ?? context.name ?? context.phase, reason ?? cost]
            .filter(Boolean)
            .join(" · ")
            .slice(0, SUMMARY_CHARS)}
        />
      </span>
      {result && <Badge of={result} />}
      <small class="who">{session && <SessionName id={session} />}</small>
    </>
  );
  return (
    <li>
      <Fold kind="event" summary={summary}>
        {() => (
          <div class="stack">
            <Json value={event} />
            {plan && <PlanLink id={plan} />}
          </div>
        )}
      </Fold>
    </li>
  );
}
