import { visibleLine } from "./visible.ts";

const NAMED_FILES = 20;

/** Names the first few of `count` files on one line, and counts the rest. */
export function fileList(paths: string[], count: number): string {
  const named = paths.slice(0, NAMED_FILES).map(visibleLine);
  return named.join(", ") + (count > named.length ? ` and ${count - named.length} more` : "");
}
