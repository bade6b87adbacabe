// The search of the audit log.
import { eachPaced } from "../../sandbox/base/paced.ts";
import { LIMITS } from "../base/limits.ts";
import type { Params, Result } from "../protocol/methods.ts";
import type { EventView } from "../protocol/shapes.ts";
import type { SearchTerm } from "../protocol/supervision.ts";
import { type EventRow, eventJson } from "../store/audit/chain.ts";
import type { Range } from "../store/engine/block-index.ts";
import type { Store } from "../store/store.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import { subjectOfCall } from "./plans.ts";

/** One part of what is searched for. An event must match every part. */
interface Condition extends SearchTerm, Partial<Range> {
  /** `allText` gives all fields of the event, in lower case. */
  matches(row: EventRow, allText: () => string): boolean;
}

/** A word, or several in double quotes. */
const WORDS = /"[^"]+"|\S+/g;
/** Each run of these is looked for among all sessions, so further words are only words. */
const NAMING_WORDS = 6;

function wordCondition(text: string): Condition {
  const word = text.toLowerCase();
  return { kind: "word", text, matches: (_, allText) => allText().includes(word) };
}

function numberCondition(seq: number): Condition {
  return { kind: "event", text: `${seq}`, after: seq - 1, through: seq, matches: () => true };
}

/** Undefined if no session and no tool has this name. */
function nameCondition({ lookups }: Store, tools: ToolRegistry, text: string): Condition | undefined {
  const name = text.toLowerCase();
  const sessions = lookups.sessionsNamed(text);
  const ids = new Set(sessions.map(({ id }) => id));
  const isOfSession = ({ session }: EventRow): boolean => ids.has(session ?? "");
  const isOfTool = (row: EventRow, allText: () => string): boolean =>
    allText().includes(name) && JSON.parse(row.context).tool?.toLowerCase() === name;
  if (tools.tools.some(({ manifest }) => manifest.name.toLowerCase() === name) || lookups.hasRun(text)) {
    if (ids.size === 0) return { kind: "tool", text, matches: isOfTool };
    return { kind: "session_or_tool", text, matches: (row, all) => isOfSession(row) || isOfTool(row, all) };
  }
  if (ids.size === 0) return undefined;
  const first = sessions.reduce((least, { first_seq }) => Math.min(least, first_seq), Infinity);
  return { kind: "session", text, after: first - 1, matches: isOfSession };
}

/** A name may have spaces, so the longest run of words that is one comes first. What is in quotes is taken as it is. */
function conditionsOf(store: Store, tools: ToolRegistry, find: string): Condition[] {
  const whole = nameCondition(store, tools, find);
  if (whole) return [whole];
  if (/^\d{1,15}$/.test(find)) return [numberCondition(Number(find))];
  const words = find.match(WORDS) ?? [];
  function conditionAt(start: number): [Condition, end: number] {
    for (let end = Math.min(words.length, NAMING_WORDS); end > start; end--) {
      const named = nameCondition(store, tools, words.slice(start, end).join(" "));
      if (named) return [named, end];
    }
    return [plainCondition(words[start] ?? ""), start + 1];
  }
  const conditions: Condition[] = [];
  for (let start = 0; start < words.length; ) {
    const [condition, end] = conditionAt(start);
    conditions.push(condition);
    start = end;
  }
  return conditions;
}

function plainCondition(word: string): Condition {
  if (/^#\d{1,15}$/.test(word)) return numberCondition(Number(word.slice(1)));
  return wordCondition(/^"(.+)"$/s.exec(word)?.[1] ?? word);
}

async function subjectsOf(store: Store, events: EventView[]): Promise<Record<string, string>> {
  const subjects: Record<string, string> = {};
  await eachPaced(new Set(events.flatMap(({ job }) => job ?? [])), (job) => {
    const subject = subjectOfCall(store, job);
    if (subject) subjects[job] = subject;
  });
  return subjects;
}

function matchesAll(conditions: Condition[], row: EventRow): boolean {
  const { type, session, plan, job, guard_name, result, reason, context } = row;
  let text: string | undefined;
  const allText = (): string =>
    (text ??= [type, session, plan, job, guard_name, result, reason, context].join("\n").toLowerCase());
  return conditions.every(({ matches }) => matches(row, allText));
}

export async function searchLog(
  store: Store,
  tools: ToolRegistry,
  query: Params<"audit.search"> & { limit: number },
): Promise<Result<"audit.search">> {
  const { audit } = store;
  const { text = "", type = "", without = [], result, session, plan, cursor = Infinity, limit } = query;
  const find = query.find?.trim();
  const found = find ? conditionsOf(store, tools, find) : undefined;
  const terms = found?.map(({ kind, text }) => ({ kind, text }));
  const conditions = [...(found ?? []), ...text.split(/\s+/).filter(Boolean).map(wordCondition)];
  const floor = Math.max(audit.anchor.seq, query.after ?? 0, ...conditions.map((it) => it.after ?? 0));
  const through = Math.min(audit.head.seq, cursor - 1, ...conditions.map((it) => it.through ?? Infinity));
  const after = Math.max(floor, through - LIMITS.searched_events);

  const events: EventView[] = [];
  const pageDownTo = async (seq: number) => ({
    events,
    terms,
    subjects: query.subjects ? await subjectsOf(store, events) : undefined,
    next_cursor: seq > floor + 1 ? seq : undefined,
  });
  let bytes = 0;
  for await (const row of audit.scan({ session, plan }, { after, through }, "DESC")) {
    if (!row.type.startsWith(type) || without.some((start) => row.type.startsWith(start))) continue;
    if ((result && row.result !== result) || !matchesAll(conditions, row)) continue;
    const json = eventJson(row);
    bytes += json.length;
    if (events.push(JSON.parse(json)) === limit || bytes > LIMITS.page_bytes) return pageDownTo(row.seq);
  }
  return pageDownTo(after + 1);
}
