import { LIMITS } from "../../../../runtime/base/limits.ts";
import { type Filter, pagesOf, type Search } from "../../../client/search-pages.ts";

export interface Export {
  /** JSON lines, oldest first. A browser may keep blobs on disk, so they need not fit in memory. */
  parts: Blob[];
  count: number;
  isCut: boolean;
}

/** The latest of the matching events. */
export async function exportOf(search: Search, filter: Filter): Promise<Export> {
  const most = LIMITS.exported_events;
  const parts: Blob[] = [];
  let found = 0;
  // One more is asked for, to know whether any are left out.
  for await (const { events } of pagesOf(search, filter, { most: most + 1 })) {
    const kept = events.slice(0, most - found).reverse();
    parts.unshift(new Blob(kept.map((event) => `${JSON.stringify(event)}\n`)));
    found += events.length;
  }
  return { parts, count: Math.min(found, most), isCut: found > most };
}
