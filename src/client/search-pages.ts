// A whole search of the audit log. One page of it looks only so far back.
import type { Params, Result } from "../../runtime/protocol/methods.ts";

export type Filter = Omit<Params<"audit.search">, "text" | "after" | "cursor" | "limit">;
export type Page = Result<"audit.search">;
export type Search = (params: Params<"audit.search">) => Promise<Page>;

/** The events with `after < seq < before`, and how many of them are wanted at most. */
interface Wanted {
  after?: number;
  before?: number | undefined;
  most: number;
}

const PAGE_EVENTS = 5000;

/** An event, with the command or path of its job. */
export type FoundEvent = Page["events"][number] & { subject: string | undefined };

/** For a page that was asked for with `subjects`. */
export const withSubjects = ({ events, subjects }: Page): FoundEvent[] =>
  events.map((event) => ({ ...event, subject: subjects?.[event.job ?? ""] }));

/** Newest first. If the last page has a `next_cursor`, older events were not looked at. */
export async function* pagesOf(
  search: Search,
  filter: Filter,
  { after, before, most }: Wanted,
): AsyncGenerator<Page> {
  let [cursor, left] = [before, most];
  do {
    const page = await search({ ...filter, after, cursor, limit: Math.min(left, PAGE_EVENTS) });
    [cursor, left] = [page.next_cursor, left - page.events.length];
    yield page;
  } while (cursor !== undefined && left > 0);
}
