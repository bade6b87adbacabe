// Cuts text to what every client passes on to its model. docs/reference/mcp-results.md has each client's own cut.
import type { CallToolResult } from "@modelcontextprotocol/server";
import { LIMITS } from "../../runtime/base/limits.ts";

/** A call that a model is told to make next. */
export interface NextCall {
  tool: string;
  input: Record<string, unknown>;
}

export const jsonBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

/** Measures the whole result as JSON, because a script in Codex prints its text and structured parts so. */
export const fits = (result: CallToolResult): boolean =>
  jsonBytes(result) <= (result.isError ? LIMITS.mcp_error_bytes : LIMITS.mcp_result_bytes);

/** The largest length up to `most` that passes, found by binary search. */
function longest(most: number, passes: (length: number) => boolean): number {
  let [low, high] = [0, most];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (passes(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

const splitsCharacter = (text: string, at: number): boolean => (text.codePointAt(at - 1) ?? 0) > 0xffff;

/** The last lines of a text that take at most `bytes` as JSON, or the end of a line that is longer. */
export function lastLines(text: string, bytes: number): string {
  const tail = (length: number): string => text.slice(text.length - length);
  const length = longest(Math.min(text.length, bytes), (it) => jsonBytes(tail(it)) <= bytes);
  if (length === text.length) return text;
  const start = text.length - length;
  const lineStart = text.indexOf("\n", start - 1) + 1;
  if (lineStart > 0 && lineStart - start < length / 2) return text.slice(lineStart);
  return text.slice(splitsCharacter(text, start) ? start + 1 : start);
}

interface Paging {
  /** The call that gives the page at this offset. */
  callAt(offset: number): NextCall;
  /** The call to name after the last page, if the text is itself a part of something longer. */
  continuation?: NextCall;
  /** Makes the result that shows a page. */
  show(page: string, next: NextCall | undefined): CallToolResult;
}

/** The longest page from `offset` that fits. If there is more, its last line names the call for the next. */
export function pageOf(text: string, offset: number, { callAt, continuation, show }: Paging): CallToolResult {
  if (offset > text.length)
    throw new Error(`The offset ${offset} is past the end: the text has ${text.length} characters.`);
  function upTo(end: number): CallToolResult {
    const next = end < text.length ? callAt(end) : continuation;
    const page = text.slice(offset, end).toWellFormed();
    if (!next) return show(page, next);
    const place = end < text.length ? `${offset} to ${end} of ${text.length} characters` : "not the end";
    const step = `For more, call ${next.tool} with ${JSON.stringify(next.input)}.`;
    return show(`${page}\n[This is ${place}. ${step}]`, next);
  }
  const rest = text.length - offset;
  if (rest <= LIMITS.mcp_result_bytes && fits(upTo(text.length))) return upTo(text.length);
  const fitting = longest(Math.min(rest, LIMITS.mcp_result_bytes), (it) => fits(upTo(offset + it)));
  // A page has at least one whole character, so that paging always advances.
  const length = Math.max(fitting, Math.min(rest, 2));
  const wholeLines = text.slice(offset, offset + length).lastIndexOf("\n") + 1;
  const end = offset + (wholeLines > length / 2 ? wholeLines : length);
  return upTo(splitsCharacter(text, end) ? end - 1 : end);
}

/**
 * Cuts the middle out of a text that does not fit. This is for text that is not stored, and so has no pages.
 */
export function shortened(text: string, show: (text: string) => CallToolResult): CallToolResult {
  if (fits(show(text))) return show(text);
  function keeping(length: number): CallToolResult {
    const gap = `\n[${text.length - 2 * length} characters are left out.]\n`;
    return show(`${text.slice(0, length)}${gap}${text.slice(text.length - length)}`.toWellFormed());
  }
  return keeping(longest(Math.min(text.length >> 1, LIMITS.mcp_result_bytes), (it) => fits(keeping(it))));
}
