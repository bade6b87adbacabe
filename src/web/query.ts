import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../runtime/base/errors.ts";
import type { EventGroup, EventType } from "../../runtime/protocol/events.ts";
import type { EventView } from "../../runtime/protocol/shapes.ts";
import { connection, onEvents } from "./live.ts";

export interface Query<Value> {
  value?: Value;
  error?: string;
  retry(): void;
}

interface Freshness {
  /** The events that could change the answer. */
  on?: (event: EventView) => boolean;
  /** Also reloads at this interval, for values that change without an event. */
  every_ms?: number;
  /** The least time between two loads. */
  gap_ms?: number;
}

/** After a load, a query pauses this many times as long as the load took, so that slow queries run rarely. */
const REST_FACTOR = 5;

/** Matches events of these types. A group, such as `job`, stands for all of its types. */
export const ofType =
  (...types: (EventType | EventGroup)[]) =>
  ({ type }: EventView): boolean =>
    types.some((it) => type === it || type.startsWith(`${it}.`));

/** What a running job says of itself. */
export const isJobReport = ofType("job.log", "job.progress");

export const changesTools = ofType("tool.loaded", "tool.removed", "tool.broken", "tool.accepted");

/** Loads a value and keeps it current, one load at a time. The last value stays until the next has come. */
export function useQuery<Value>(
  load: () => Promise<Value>,
  inputs: unknown[],
  { on, every_ms, gap_ms = 150 }: Freshness = {},
): Query<Value> {
  const [query, setQuery] = useState<Query<Value>>({ retry() {} });
  useEffect(() => {
    let [isStale, isBusy, isStopped] = [false, false, false];
    async function refresh(): Promise<void> {
      isStale = true;
      if (isBusy) return;
      isBusy = true;
      while (isStale && !isStopped) {
        isStale = false;
        const start_ms = performance.now();
        const news = await load().then(
          (value) => ({ value, error: undefined }),
          (error) => ({ error: messageOf(error) }),
        );
        if (!isStopped) setQuery((last) => ({ ...last, ...news, retry: refresh }));
        // The pause is capped, because a load that waited through a daemon restart only seems slow.
        const rest_ms = gap_ms + Math.min(2000, REST_FACTOR * (performance.now() - start_ms));
        await new Promise((resolve) => setTimeout(resolve, rest_ms));
      }
      isBusy = false;
    }
    const stopHearing = onEvents((events) => on && events.some(on) && refresh());
    // A signal calls a new subscriber at once, which makes the first load.
    const stopWatching = connection.subscribe(({ state }) => state === "online" && void refresh());
    const timer = every_ms && setInterval(refresh, every_ms);
    return () => {
      isStopped = true;
      stopHearing();
      stopWatching();
      clearInterval(timer);
    };
  }, inputs);
  return query;
}
