// Turns a job into an MCP result. Some clients show the model only `content`, and others only
// `structuredContent`, so each of the two must be complete.

import type { CallToolResult } from "@modelcontextprotocol/server";
import { isObject } from "../../runtime/base/json.ts";
import type { JobView } from "../../runtime/protocol/shapes.ts";
import { outputText, resultText, textIn } from "./long-text.ts";
import { withoutMediaCopies } from "./media-copies.ts";
import { fits, type NextCall, pageOf, shortened } from "./pages.ts";
import { nextStepAfter, withoutStack } from "./shaping/errors.ts";
import { shape } from "./shaping/shape.ts";
import type { Shaped } from "./shaping/shaped.ts";
import { adviceOn, isProcessTool, readable, withAliases } from "./shell-tools.ts";

/** Where a result comes from, and who reads it. */
export interface ResultTerms {
  isFromMcpServer: boolean;
  /** The client's model gets a shaped text only if no `structuredContent` comes with it. */
  isTextOnly: boolean;
}

const LINKS_UNREADABLE =
  "Toolward offers no MCP resources, so the links in this result cannot be read as such.";

export const textResult = (text: string): CallToolResult => ({ content: [{ type: "text", text }] });
export const errorResult = (text: string): CallToolResult =>
  shortened(text, (shown) => ({ ...textResult(shown), isError: true }));

/** A result that comes from Toolward and not from the tool, such as "pending" or one page of many. */
const notice = (text: string, fields: object): CallToolResult => ({
  ...textResult(text),
  structuredContent: { toolward: { ...fields, text } },
});

const pagedNotice = (job: JobView, text: string, page: string, next: NextCall | undefined): CallToolResult =>
  notice(page, { state: "paged", job: job.id, characters: text.length, next });

const pageCall =
  ({ id }: JobView) =>
  (offset: number): NextCall => ({ tool: "toolward_result", input: { job: id, offset } });

/** A notice's structured part only repeats its text. */
export function withoutRepeatedText(result: CallToolResult): CallToolResult {
  const { structuredContent: fields, ...rest } = result;
  const isNotice = isObject(fields) && isObject(fields.toolward) && "text" in fields.toolward;
  return isNotice && Object.keys(fields).length === 1 ? rest : result;
}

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

/** A gated server's failure has its whole result as the output. Clients show only the text of an error, so that says it all. */
function failureResult(job: JobView, { code, message }: NonNullable<JobView["error"]>): CallToolResult {
  const { tool, output, state } = job;
  const given: CallToolResult = { content: [], ...(isObject(output) ? output : {}) };
  const said =
    resultText(withoutMediaCopies(given)) || (isProcessTool(tool) ? withAliases(message) : message);
  const media = given.content.filter((block) => textIn(block) === undefined);
  const { content } = textResult(`${state} (${code}): ${withoutStack(said)}${nextStepAfter(job)}`);
  return { ...given, content: [...content, ...media], isError: true };
}

function wholeResult(job: JobView, isFromMcpServer: boolean): CallToolResult {
  const { output, error } = job;
  if (error) return failureResult(isFromMcpServer ? job : { ...job, output: undefined }, error);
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
 * The result of a job that has ended, or the page at `offset` if it is too long.
 * `job` must include its input.
 */
export function resultOf(ended: JobView, terms: ResultTerms, offset = 0): CallToolResult {
  const job = readable(ended);
  const shaped = shape(job);
  const result = shaped ? shapedPage(job, shaped, terms.isTextOnly, offset) : resultPage(job, terms, offset);
  const hasLink = terms.isTextOnly && result.content.some(({ type }) => type === "resource_link");
  const advice = offset === 0 && (hasLink ? LINKS_UNREADABLE : adviceOn(job));
  return advice ? withNote(result, advice) : result;
}

/** The text is the shaped one. A client that may be a program also gets the tool's own output, if that is short. */
function shapedPage(
  job: JobView,
  { text, continuation, image }: Shaped,
  isTextOnly: boolean,
  offset: number,
): CallToolResult {
  const { image: _, ...output } = job.output as Record<string, unknown>;
  const hasOutput =
    !isTextOnly && offset === 0 && fits({ ...textResult(JSON.stringify(output)), structuredContent: output });
  const result = pageOf(text, offset, {
    callAt: pageCall(job),
    continuation,
    show(page, next) {
      if (isTextOnly) return textResult(page);
      return hasOutput
        ? { ...textResult(page), structuredContent: output }
        : pagedNotice(job, text, page, next);
    },
  });
  return image ? { ...result, content: [...result.content, image] } : result;
}

function resultPage(
  job: JobView,
  { isFromMcpServer, isTextOnly }: ResultTerms,
  offset: number,
): CallToolResult {
  const given = wholeResult(job, isFromMcpServer);
  const whole = withoutMediaCopies(given);
  const { words = [], media = [] } = Object.groupBy(whole.content, (block) =>
    textIn(block) === undefined ? "media" : "words",
  );
  // A program may want the copies, so it gets them if they fit.
  const fitting = (isTextOnly || given === whole ? [whole] : [given, whole]).find((it) =>
    fits({ ...it, content: words }),
  );
  if (offset === 0 && fitting) return fitting;

  const text = job.error
    ? resultText({ content: words })
    : isFromMcpServer
      ? resultText(whole)
      : outputText(job.output);
  const paged = pageOf(text, offset, {
    callAt: pageCall(job),
    show: (page, next) =>
      job.error ? { ...textResult(page), isError: true } : pagedNotice(job, text, page, next),
  });
  return offset === 0 ? { ...paged, content: [...paged.content, ...media] } : paged;
}
