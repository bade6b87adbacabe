// Turns a result that is too long for one answer into plain text, which pages.ts then cuts into pages.

import { isDeepStrictEqual } from "node:util";
import type { CallToolResult } from "@modelcontextprotocol/server";
import { isObject } from "../../runtime/base/json.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import { lastLines } from "./pages.ts";

type Block = CallToolResult["content"][number];

/** A longer string is shown raw and not as JSON, because a page is escaped again on its way to the model. */
const SHORT_STRING_CHARS = 1000;
/**
 * How much of the end of stdout, and of stderr, is shown first. A result holds its page twice, so the two
 * ends take up to half of the first page.
 */
const STREAM_END_BYTES = LIMITS.mcp_result_bytes / 8;

const section = (title: string, text: string): string => (text === "" ? "" : `\n[${title}]\n${text}`);

/** A command's long result as text: its status, the ends of its streams, and then their earlier parts. */
export function endsFirst(status: string, streams: Record<string, string>): string {
  const parts = Object.entries(streams).map(([name, text]) => {
    const end = lastLines(text, STREAM_END_BYTES);
    return { name, end, start: text.slice(0, text.length - end.length) };
  });
  return [
    status,
    ...parts.map(({ name, start, end }) => section(start === "" ? name : `the end of ${name}`, end)),
    ...parts.map(({ name, start }) => section(`${name} from its start, up to the end shown first`, start)),
  ].join("");
}

/** A tool's output as text. An object becomes a line of JSON, followed by each long string under its name. */
export function outputText(output: unknown): string {
  if (!isObject(output)) return typeof output === "string" ? output : JSON.stringify(output ?? null);
  const { stdout, stderr, ...others } = output;
  if ("exit_code" in others && typeof stdout === "string" && typeof stderr === "string")
    return endsFirst(JSON.stringify(others), { stdout, stderr });
  const { short = [], long = [] } = Object.groupBy(Object.entries(output), ([, value]) =>
    typeof value === "string" && value.length > SHORT_STRING_CHARS ? "long" : "short",
  );
  const sections = long.map(([name, text]) => section(name, text as string));
  return [JSON.stringify(Object.fromEntries(short)), ...sections].join("");
}

/** A content block's text. Undefined for images, sound and other binary content. */
export function textIn(block: Block): string | undefined {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return JSON.stringify(block);
  return block.type === "resource" && "text" in block.resource ? block.resource.text : undefined;
}

/**
 * Whether the text merely repeats the structured content, or its only field, as it does with most servers.
 */
function repeats(structured: unknown, text: string): boolean {
  const fields = isObject(structured) ? Object.values(structured) : [];
  const values = fields.length === 1 ? [structured, fields[0]] : [structured];
  if (values.includes(text)) return true;
  try {
    const parsed: unknown = JSON.parse(text);
    return values.some((value) => isDeepStrictEqual(value, parsed));
  } catch {
    return false;
  }
}

/** An MCP result as text: its text blocks, and then its structured content unless that says the same. */
export function resultText({ content, structuredContent }: CallToolResult): string {
  const text = content.flatMap((block) => textIn(block) ?? []).join("\n");
  if (structuredContent === undefined || repeats(structuredContent, text)) return text;
  return `${text}\n${outputText(structuredContent)}`;
}
