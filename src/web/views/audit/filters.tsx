// The audit view's filters, which live in the address.
import type { ComponentChildren as Children } from "preact";
import { LIMITS } from "../../../../runtime/base/limits.ts";
import { EVENTS, type EventType } from "../../../../runtime/protocol/events.ts";
import type { SearchTerm } from "../../../../runtime/protocol/supervision.ts";
import type { Filter } from "../../../client/search-pages.ts";
import { visibleLine } from "../../../text/visible.ts";
import { param, setParams } from "../../address.ts";
import { client } from "../../live.ts";
import { Line } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";

type Option = [value: string, label: string];

const GROUPS = [...new Set(Object.keys(EVENTS).map((type) => type.replace(/\..*/, "")))];
const RESULTS = ["allowed", "denied", "asked", "approved", "queued", "warning"];
const ROUTINE: EventType[] = [
  "job.admitted",
  "job.queued",
  "job.log",
  "job.progress",
  "plan.phase_changed",
  "tool.activated",
  "tool.deactivating",
  "tool.deactivated",
  "tool.log",
];

const MEANINGS: Record<SearchTerm["kind"], string> = {
  event: "the event number",
  session: "the session",
  tool: "the tool",
  session_or_tool: "the session or tool",
  word: "the text",
};

const given = (name: string): string | undefined => param(name) || undefined;

export const currentFilter = (): Filter => ({
  find: given("find"),
  type: given("type"),
  result: given("result"),
  session: given("session"),
  plan: given("plan"),
  without: given("routine") === "hidden" ? ROUTINE : undefined,
});

/** Another filter starts again from the latest events. */
function setFilter(name: string, value: string, step: "push" | "replace" = "push"): void {
  setParams({ [name]: value, before: undefined, rows: undefined, open: undefined }, step);
}

function Choice({ name, options, children }: { name: string; options: Option[]; children?: Children }) {
  const value = param(name) ?? "";
  // An address may name what the list does not have.
  const all: Option[] =
    value === "" || options.some(([it]) => it === value) ? options : [[value, value], ...options];
  return (
    <select
      aria-label={`Filter by ${name}`}
      value={value}
      onChange={(event) => setFilter(name, event.currentTarget.value)}
    >
      <option value="">Any {name}</option>
      {all.map(([it, label]) => (
        <option key={it} value={it}>
          {visibleLine(label)}
        </option>
      ))}
      {children}
    </select>
  );
}

function SessionChoice() {
  const { value } = useQuery(() => client.call("session.list"), [], {
    on: ofType("session.created", "session.identified"),
    gap_ms: 1000,
  });
  const options = value?.sessions.map(({ id, name }): Option => [id, name ?? id]) ?? [];
  return (
    <Choice name="session" options={options}>
      {value?.next_cursor && <option disabled>For an older one, search for its name</option>}
    </Choice>
  );
}

export function Filters({ terms }: { terms: SearchTerm[] | undefined }) {
  const find = param("find") ?? "";
  return (
    <search class="audit-filters row">
      <input
        type="search"
        aria-label="Search"
        placeholder="Session, tool, number or words"
        maxLength={LIMITS.note_chars}
        value={find}
        // Back returns to the view before a search, and not to each of its letters.
        onInput={(event) => setFilter("find", event.currentTarget.value, find ? "replace" : "push")}
      />
      <Choice name="type" options={GROUPS.map((type) => [`${type}.`, type])} />
      <Choice name="result" options={RESULTS.map((result) => [result, result])} />
      <SessionChoice />
      {given("plan") && <Choice name="plan" options={[]} />}
      <label class="row">
        <input
          type="checkbox"
          checked={given("routine") === "hidden"}
          onChange={(event) => setFilter("routine", event.currentTarget.checked ? "hidden" : "")}
        />
        Hide routine
      </label>
      {terms && (
        <p class="muted">
          Searching for{" "}
          <Line text={terms.map(({ kind, text }) => `${MEANINGS[kind]} “${text}”`).join(" and ")} />.
          {terms.some(({ kind }) => kind !== "word") && " Put it in double quotes to find it in any field."}
        </p>
      )}
    </search>
  );
}
