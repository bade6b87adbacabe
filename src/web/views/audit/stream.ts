// The events that the audit view shows: a search of the stored log, joined to the live stream.
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../../runtime/base/errors.ts";
import { type EventFilter, matcherOf } from "../../../../runtime/protocol/event-filter.ts";
import type { EventView } from "../../../../runtime/protocol/shapes.ts";
import { client, onEvents } from "../../live.ts";

/** The most events that are kept in memory, however long the page is open. */
export const PAGE_EVENTS = 100;
const REST_PER_ROW_MS = 10;
const EXPORTED_AT_ONCE = 5000;

interface Stream {
  /** Newest first. */
  events: EventView[];
  isSearching: boolean;
  error?: string;
}

async function* search(filter: EventFilter, before: number | undefined, limit: number) {
  let cursor = before;
  do {
    const page = await client.call("audit.search", { ...filter, cursor, limit });
    yield page.events;
    cursor = page.next_cursor;
  } while (cursor !== undefined);
}

/** The matching events before the one numbered `before`. Without it, the latest, updated live. */
export function useStream(filter: EventFilter, before: number | undefined, tries: number): Stream {
  const [stream, setStream] = useState<Stream>({ events: [], isSearching: true });
  useEffect(() => {
    let now: Stream = { events: [], isSearching: true };
    let isStopped = false;
    // The search and the live stream overlap, so events are merged by their sequence numbers.
    function add(more: EventView[], change?: Partial<Stream>): void {
      const bySeq = new Map([...now.events, ...more].map((event) => [event.seq, event]));
      const events = [...bySeq.values()].sort((a, b) => b.seq - a.seq).slice(0, PAGE_EVENTS);
      now = { ...now, ...change, events };
      if (!isStopped) setStream(now);
    }
    async function fill(): Promise<void> {
      let found = 0;
      for await (const events of search(filter, before, PAGE_EVENTS)) {
        add(events);
        found += events.length;
        if (isStopped || found >= PAGE_EVENTS) return;
      }
    }
    const matches = matcherOf(filter);
    let heard: EventView[] = [];
    let resting: ReturnType<typeof setTimeout> | undefined;
    // The pause after a redraw grows with its rows, so that the page stays responsive under a flood.
    function show(): void {
      resting = heard.length > 0 && !isStopped ? setTimeout(show, heard.length * REST_PER_ROW_MS) : undefined;
      if (resting) add(heard.splice(0));
    }
    const stopHearing = onEvents((events) => {
      if (before !== undefined) return;
      heard = [...heard, ...events.filter(matches)].slice(-PAGE_EVENTS);
      if (!resting) show();
    });
    fill().then(
      () => add([], { isSearching: false }),
      (error) => add([], { isSearching: false, error: messageOf(error) }),
    );
    return () => {
      isStopped = true;
      stopHearing();
    };
  }, [JSON.stringify(filter), before, tries]);
  return stream;
}

/**
 * The matching events as JSON lines, oldest first.
 * A browser may keep blobs on disk, so a long log need not fit in memory.
 */
export async function exported(filter: EventFilter): Promise<Blob[]> {
  const parts: Blob[] = [];
  for await (const events of search(filter, undefined, EXPORTED_AT_ONCE))
    parts.unshift(new Blob(events.reverse().map((event) => `${JSON.stringify(event)}\n`)));
  return parts;
}
