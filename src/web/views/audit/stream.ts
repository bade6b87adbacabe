// The events that the audit view shows, kept current while it follows the log.
// New events are found by a search too, so live rows and search results cannot disagree.
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../../runtime/base/errors.ts";
import {
  type Filter,
  type FoundEvent,
  type Page,
  pagesOf,
  type Search,
  withSubjects,
} from "../../../client/search-pages.ts";
import { client, onEvents } from "../../live.ts";

/** The pause after a redraw grows with its new rows, so that the page stays responsive under a flood. */
const REST_PER_ROW_MS = 10;
const LONGEST_REST_MS = 1000;
/** A search begins once the typing pauses, since each may read much of the log. */
const TYPING_MS = 150;

const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export const search: Search = (params) => client.call("audit.search", params);

export interface EventRange {
  /** Only events before this one. Without it, the latest. */
  before: number | undefined;
  rows: number;
}

interface Stream {
  /** Newest first, with no match missing between them. */
  events: FoundEvent[];
  terms?: Page["terms"];
  hasOlder: boolean;
  isSearching: boolean;
  prunedThrough?: number | undefined;
  error?: string | undefined;
}

const EMPTY: Stream = { events: [], hasOlder: false, isSearching: true };

export function useStream(filter: Filter, { before, rows }: EventRange, tries: number): Stream {
  const filterKey = JSON.stringify(filter);
  const [shown, setShown] = useState({ ...EMPTY, filterKey });
  useEffect(() => {
    let [now, isStopped] = [EMPTY, false];
    let [searched, head] = [0, 0];
    let wake = (): void => {};
    const hasRowsToKeep = shown.filterKey === filterKey && !shown.isSearching;
    // One event more than fits is kept, to know whether there are older ones.
    const most = rows + 1;
    function show(change: Partial<Stream>): void {
      now = { ...now, ...change };
      if (!isStopped)
        setShown({
          ...now,
          events: now.events.slice(0, rows),
          hasOlder: now.events.length > rows,
          filterKey,
        });
    }

    /** Looks at the events since the last search, and returns how many of them match. */
    async function catchUp(): Promise<number> {
      const [known, through, found] = [now, head, [] as FoundEvent[]];
      let { terms } = known;
      for await (const page of pagesOf(
        search,
        { ...filter, subjects: true },
        { after: searched, before: through + 1, most },
      )) {
        if (isStopped) return 0;
        found.push(...withSubjects(page));
        terms = page.terms;
        // A long search shows what it has found so far, unless that would take away rows that are being read.
        if (known.isSearching && !hasRowsToKeep && page.next_cursor && found.length < most)
          show({ events: [...found], terms });
      }
      // A word may have become the name of a new session or tool, and then the older rows are wrong.
      if (searched > 0 && JSON.stringify(terms) !== JSON.stringify(known.terms)) {
        [now, searched] = [{ ...now, ...EMPTY }, 0];
        return catchUp();
      }
      searched = through;
      if (known.isSearching || found.length > 0)
        show({ events: [...found, ...known.events].slice(0, most), terms, isSearching: false });
      return found.length;
    }

    async function follow(): Promise<void> {
      if (filter.find && !hasRowsToKeep) await sleep(TYPING_MS);
      if (isStopped) return;
      const log = await client.call("events.list", { limit: 1 });
      now = { ...now, prunedThrough: log.pruned_through };
      head = before === undefined ? Math.max(head, log.head.seq) : before - 1;
      do {
        const count = await catchUp();
        await sleep(Math.min(count * REST_PER_ROW_MS, LONGEST_REST_MS));
        if (head === searched && !isStopped) await new Promise<void>((resolve) => (wake = resolve));
      } while (!isStopped);
    }

    const stopHearing = onEvents((events) => {
      if (before !== undefined) return;
      head = Math.max(head, events.at(-1)?.seq ?? 0);
      wake();
    });
    follow().catch((error) => show({ isSearching: false, error: messageOf(error) }));
    return () => {
      isStopped = true;
      stopHearing();
      wake();
    };
  }, [filterKey, before, rows, tries]);
  // The rows of one filter are never shown under another.
  return shown.filterKey === filterKey ? shown : EMPTY;
}
