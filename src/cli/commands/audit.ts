import { once } from "node:events";
import type { Command } from "commander";
import { type AuditEvent, connect } from "../../client/index.ts";
import { type FoundEvent, pagesOf, type Search, withSubjects } from "../../client/search-pages.ts";
import { Home } from "../../home.ts";
import { counted } from "../../text/counted.ts";
import { eventSentence } from "../../text/event-sentence.ts";
import { visibleLine } from "../../text/visible.ts";
import { headHash, type Paging, paged, wholeNumber } from "../arguments.ts";
import { EXIT } from "../exit.ts";
import { money, moreHint, print, remark, when } from "../output.ts";
import { ask, asOperator, type JsonFlag, present, query } from "../query.ts";

interface EventFlags extends JsonFlag {
  follow?: boolean;
  after?: number;
  plan?: string;
  job?: string;
  type?: string;
  limit?: number;
}

const LISTED_EVENTS = 100;
const BACKLOG_EVENTS = 20;

function renderEvent({ seq, at, type, session, plan, job, reason, context }: AuditEvent): string {
  const { tool, code, cost } = context;
  const parts = [
    job ?? plan ?? session,
    tool,
    code,
    typeof cost === "number" && cost > 0 && money(cost),
    reason,
  ];
  return visibleLine(
    `${`${seq}`.padStart(6)}  ${when(at)}  ${type.padEnd(19)} ${parts.filter(Boolean).join("  ")}`,
  ).trimEnd();
}

export function addAuditCommands(program: Command): void {
  query(program, "events", "show the audit log's latest events")
    .option("-f, --follow", "go on showing events as they come; with --json, one to a line")
    .option("--after <seq>", "start after this event", wholeNumber)
    .option("--plan <id>", "only this plan's")
    .option("--job <id>", "only this job's")
    .option("--type <type>", "only events of this type")
    .option("--limit <n>", "the most stored events to show", wholeNumber)
    .action(({ follow, json, ...params }: EventFlags) =>
      (follow ? followEvents : listEvents)({ json, ...params }),
    );

  const audit = program.command("audit").description("the hash-chained record");
  paged(
    query(audit, "search <words...>", "find events by a session's name, a tool, a number or any words"),
  ).action(search);
  // `verify` and `export` read the database directly: they work without the daemon, and need not trust it.
  query(audit, "verify", "check that no event was changed, removed or moved")
    .option("--head <hash>", "a head saved earlier, which the log must still hold", headHash)
    .action(verify);
  query(audit, "export", "print the log as JSON, one event to a line")
    .option("--after <seq>", "start after this event", wholeNumber)
    .action(exportLog);
}

function listEvents({ json, limit = LISTED_EVENTS, ...filters }: EventFlags): Promise<void> {
  return ask("events.list", { ...filters, limit }, { json }, ({ events, head }) => {
    const last = events.at(-1)?.seq;
    const isCut = filters.after !== undefined && events.length === limit && last !== head.seq;
    const lines = [...events.map(renderEvent), ...(isCut ? [`There may be more: use --after ${last}`] : [])];
    return lines.join("\n") || "No events.";
  });
}

async function followEvents({
  json,
  after,
  plan,
  job,
  type,
  limit = BACKLOG_EVENTS,
}: EventFlags): Promise<void> {
  const ended = Promise.withResolvers<never>();
  using client = await connect({
    reconnect_ms: Infinity,
    onState(state, error) {
      if (state !== "closed")
        remark(state === "offline" ? "The daemon is down; waiting for it." : "The daemon is back.");
      else if (error?.kind !== "closed") ended.reject(error);
    },
  });
  const { events, head } = await client.call("events.list", { plan, job, type, limit });
  await client.subscribe({ after: after ?? (events[0] ? events[0].seq - 1 : head.seq), plan }, (event) => {
    if ((job && event.job !== job) || (type && event.type !== type)) return;
    print(json ? JSON.stringify(event) : renderEvent(event));
  });
  await ended.promise;
}

async function search(
  words: string[],
  { limit = LISTED_EVENTS, cursor, ...flags }: JsonFlag & Paging,
): Promise<void> {
  const found = await asOperator(async (client) => {
    const events: FoundEvent[] = [];
    let next_cursor = cursor;
    const call: Search = (params) => client.call("audit.search", params);
    for await (const page of pagesOf(
      call,
      { find: words.join(" "), subjects: true },
      { before: cursor, most: limit },
    )) {
      events.push(...withSubjects(page));
      ({ next_cursor } = page);
    }
    return { events, next_cursor };
  });
  const line = (event: FoundEvent): string =>
    visibleLine(
      `${`${event.seq}`.padStart(6)}  ${when(event.at)}  ${eventSentence(event)}  ${event.subject ?? ""}`,
    ).trimEnd();
  present(
    found,
    flags,
    ({ events, next_cursor }) => (events.map(line).join("\n") || "No event matches.") + moreHint(next_cursor),
  );
}

async function openLog() {
  const [{ openForReading }, chain] = await Promise.all([
    import("../../../runtime/store/engine/database.ts"),
    import("../../../runtime/store/audit/chain.ts"),
  ]);
  return { ...chain, db: openForReading(new Home().file("toolward.db")) };
}

async function verify({ head: saved, ...flags }: JsonFlag & { head?: string }): Promise<void> {
  const { db, verifyChain } = await openLog();
  const { ok } = present(await verifyChain(db, saved), flags, ({ events, head, pruned, problem }) => {
    if (problem)
      return `The chain is BROKEN: ${problem.message}. Consistent before that: ${counted(events, "event")}.`;
    const gone = pruned ? ` Those up to ${pruned.through} were pruned on ${when(pruned.at)}.` : "";
    return `The chain is intact: ${counted(events, "event")} verified.${gone}\nhead ${head.hash}`;
  });
  db.close();
  if (!ok) process.exitCode = EXIT.failed;
}

async function exportLog({ after }: { after?: number }): Promise<void> {
  const { db, allEvents, eventJson, prunedError } = await openLog();
  let reached = after;
  for await (const { anchor, rows } of allEvents(db, after)) {
    if (reached && reached < anchor.seq) throw prunedError(anchor.seq);
    reached = rows.at(-1)?.seq;
    if (rows.length === 0) break;
    // A terminal gets hidden characters escaped. A file or pipe gets the exact characters that were hashed.
    const lines = rows.map((row) => (process.stdout.isTTY ? visibleLine(eventJson(row)) : eventJson(row)));
    if (!process.stdout.write(`${lines.join("\n")}\n`)) await once(process.stdout, "drain");
  }
  db.close();
}
