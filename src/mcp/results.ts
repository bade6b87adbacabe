// Turns a job into an MCP result. Some clients show the model only `content`, and others only
// `structuredContent`, so each of the two must be complete.

import type { CallToolResult } from "@modelcontextprotocol/server";
import { isObject } from "../../runtime/base/json.ts";
import type { JobView } from "../../runtime/protocol/shapes.ts";
import { outputText, resultText, textIn } from "./long-text.ts";
import { fits, type NextCall, pageOf, shortened } from "./pages.ts";
import { adviceOn, isProcessTool, readable, withAliases } from "./shell-tools.ts";

export const textResult = (text: string): CallToolResult => ({ content: [{ type: "text", text }] });
export const errorResult = (text: string): CallToolResult =>
  shortened(text, (shown) => ({ ...textResult(shown), isError: true }));

/** A result that comes from Toolward and not from the tool, such as "pending" or one page of many. */
const notice = (text: string, fields: object): CallToolResult => ({
  ...textResult(text),
  structuredContent: { toolward: { ...fields, text } },
});

/** `output` is what the job has printed so far. */
export function runningResult(id: string, output: string): CallToolResult {
  const text = `This is pending: it is still running. Call toolward_wait with {"id": "${id}"} for its result, or toolward_cancel to stop it, or do other work first.${output}`;
  return notice(text, { state: "pending", id });
}

export function pendingResult(id: string, waitsFor: string): CallToolResult {
  const text = `This is pending: it ${waitsFor}. Call toolward_wait with {"id": "${id}"} for its result, or do other work first.`;
  return notice(text, { state: "pending", id });
}

/** Puts a note from Toolward before a result. The size limits on results leave room for it. */
export function withNote(result: CallToolResult, note: string): CallToolResult {
  const noted = { ...result, content: [...textResult(`[${note}]\n`).content, ...result.content] };
  const fields = result.structuredContent;
  if (!isObject(fields)) return noted;
  const toolward = isObject(fields.toolward) ? fields.toolward : {};
  const notes = typeof toolward.note === "string" ? `${note} ${toolward.note}` : note;
  return { ...noted, structuredContent: { ...fields, toolward: { ...toolward, note: notes } } };
}

function wholeResult({ tool, output, error, state }: JobView, isFromMcpServer: boolean): CallToolResult {
  if (error) {
    const message = isProcessTool(tool) ? withAliases(error.message) : error.message;
    return { ...textResult(`${state} (${error.code}): ${message}`), isError: true };
  }
  if (tool === "shell.read" && isObject(output))
    return { ...textResult(outputText(output)), structuredContent: output };
  if (typeof output === "string") return textResult(output);
  if (!isFromMcpServer)
    return {
      ...textResult(JSON.stringify(output ?? null)),
      structuredContent: isObject(output) ? output : undefined,
    };
  // A pruned job has no output.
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

/**
 * The result of a job that has ended, or the page at `offset` if it is too long.
 * `job` must include its input.
 */
export function resultOf(job: JobView, isFromMcpServer: boolean, offset = 0): CallToolResult {
  const result = resultPage(readable(job), isFromMcpServer, offset);
  const advice = offset === 0 && adviceOn(job);
  return advice ? withNote(result, advice) : result;
}

function resultPage(job: JobView, isFromMcpServer: boolean, offset: number): CallToolResult {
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
