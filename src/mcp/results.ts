// What a model is told of a job.
import type { CallToolResult } from "@modelcontextprotocol/server";
import { LIMITS } from "../../runtime/limits.ts";
import type { JobView } from "../../runtime/protocol/shapes.ts";

export const said = (text: string): CallToolResult => ({ content: [{ type: "text", text }] });
export const refused = (text: string): CallToolResult => ({ ...said(text), isError: true });

/** Toolward's own word in place of a tool's result. */
const notice = (text: string, toolward: object): CallToolResult => ({
  ...said(text),
  structuredContent: { toolward },
});

export function pending(id: string, waitsFor: string): CallToolResult {
  const text = `This is pending: it ${waitsFor}. Call toolward_wait with {"id": "${id}"} for its result, or do other work first.`;
  return notice(text, { state: "pending", id });
}

function wholeResult({ output }: JobView, isUpstream: boolean): CallToolResult {
  // A prune leaves a job without its output.
  if (isUpstream) return (output ?? { content: [] }) as CallToolResult;
  if (typeof output === "string") return said(output);
  const isObject = typeof output === "object" && output !== null && !Array.isArray(output);
  return { ...said(JSON.stringify(output ?? null)), structuredContent: isObject ? output : undefined };
}

type Block = CallToolResult["content"][number];

/** Images and sound are not text in a model's context, and pass whole. */
function textIn(block: Block): string | undefined {
  if (block.type === "text") return block.text;
  return block.type === "resource" && "text" in block.resource ? block.resource.text : undefined;
}

function textOf({ content = [], structuredContent }: CallToolResult): string {
  const text = content.flatMap((block) => textIn(block) ?? []).join("\n");
  const structured = JSON.stringify(structuredContent) ?? "";
  // Structured content mostly repeats the text. Where it is the larger by far, it is what would flood.
  return structured.length > 2 * Math.max(text.length, LIMITS.mcp_result_chars / 2)
    ? `${text}\n${structured}`
    : text;
}

/** A page of a long text, and how to get the next. */
export function page(text: string, offset: number, next: (offset: number) => string): string {
  let end = offset + LIMITS.mcp_result_chars;
  if (end >= text.length) return text.slice(offset);
  if (/[\ud800-\udbff]/.test(text[end - 1] ?? "")) end--;
  return `${text.slice(offset, end)}\n[This is ${offset} to ${end} of ${text.length} characters. For more, call ${next(end)}.]`;
}

/** For a job that has ended. Its output is stored with it, so a long one can be read a page at a time. */
export function resultOf(job: JobView, isUpstream: boolean, offset = 0): CallToolResult {
  if (job.error) return refused(`${job.state} (${job.error.code}): ${job.error.message}`);
  const whole = wholeResult(job, isUpstream);
  const text = textOf(whole);
  if (offset === 0 && text.length <= LIMITS.mcp_result_chars) return whole;
  const shown = page(text, offset, (next) => `toolward_result with {"job": "${job.id}", "offset": ${next}}`);
  const paged = notice(shown, { state: "paged", job: job.id, characters: text.length });
  const media = offset === 0 ? whole.content.filter((block) => textIn(block) === undefined) : [];
  return { ...paged, content: [...paged.content, ...media] };
}
