// What a model is told of a job. Some clients show it only `content`, and others only `structuredContent`
// where a result has that, so each of the two says everything.
import type { CallToolResult } from "@modelcontextprotocol/server";
import type { JobView } from "../../runtime/protocol/shapes.ts";
import { isObject, outputText, resultText, textIn } from "./long-text.ts";
import { fits, type NextCall, pageOf, shortened } from "./pages.ts";

export const textResult = (text: string): CallToolResult => ({ content: [{ type: "text", text }] });
export const errorResult = (text: string): CallToolResult =>
  shortened(text, (shown) => ({ ...textResult(shown), isError: true }));

/** Toolward's own word in place of a tool's result. */
const notice = (text: string, fields: object): CallToolResult => ({
  ...textResult(text),
  structuredContent: { toolward: { ...fields, text } },
});

export function pendingResult(id: string, waitsFor: string): CallToolResult {
  const text = `This is pending: it ${waitsFor}. Call toolward_wait with {"id": "${id}"} for its result, or do other work first.`;
  return notice(text, { state: "pending", id });
}

/** Adds a sentence of Toolward's to a result. The limits on a result leave room for it. */
export function withNote(result: CallToolResult, note: string): CallToolResult {
  const noted = { ...result, content: [...textResult(`[${note}]\n`).content, ...result.content] };
  const fields = result.structuredContent;
  if (!isObject(fields)) return noted;
  const toolward = isObject(fields.toolward) ? fields.toolward : {};
  return { ...noted, structuredContent: { ...fields, toolward: { note, ...toolward } } };
}

function wholeResult({ output, error, state }: JobView, isFromMcpServer: boolean): CallToolResult {
  if (error) return { ...textResult(`${state} (${error.code}): ${error.message}`), isError: true };
  if (typeof output === "string") return textResult(output);
  if (!isFromMcpServer)
    return {
      ...textResult(JSON.stringify(output ?? null)),
      structuredContent: isObject(output) ? output : undefined,
    };
  // A prune leaves a job without its output.
  const given = { content: [], ...(output as Partial<CallToolResult>) };
  if (given.structuredContent === undefined || given.content.length > 0) return given;
  return { ...given, ...textResult(JSON.stringify(given.structuredContent)) };
}

/**
 * `fs.read` stops at its own limit, and gives `next_offset`. A model that saw it on the first page would
 * skip the other pages, so it becomes the call that the last page names.
 */
function pagedOutput({ tool, input, output }: JobView): { text: string; continuation?: NextCall } {
  if (tool !== "fs.read" || !isObject(input) || !isObject(output) || output.next_offset === undefined)
    return { text: outputText(output) };
  const { next_offset: offset, ...shown } = output;
  return {
    text: outputText(shown),
    continuation: { tool: "fs_read", input: { ...input, line: undefined, offset } },
  };
}

/** For a job that has ended, with its input. Its output is stored with it, so a long one can be read a page at a time. */
export function resultOf(job: JobView, isFromMcpServer: boolean, offset = 0): CallToolResult {
  const whole = wholeResult(job, isFromMcpServer);
  const { words = [], media = [] } = Object.groupBy(whole.content, (block) =>
    textIn(block) === undefined ? "media" : "words",
  );
  if (offset === 0 && fits({ ...whole, content: words })) return whole;

  const { text, continuation } =
    isFromMcpServer || job.error ? { text: resultText(whole) } : pagedOutput(job);
  const paged = pageOf(text, offset, {
    callAt: (at) => ({ tool: "toolward_result", input: { job: job.id, offset: at } }),
    continuation,
    show: (page, next) =>
      job.error
        ? { ...textResult(page), isError: true }
        : notice(page, { state: "paged", job: job.id, characters: text.length, next }),
  });
  return offset === 0 ? { ...paged, content: [...paged.content, ...media] } : paged;
}
