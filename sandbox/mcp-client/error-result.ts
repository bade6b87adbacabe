import type { CallToolResult, ProtocolError } from "@modelcontextprotocol/client";
import { truncateLine, valueToText } from "../base/log-line.ts";
import type { Failure } from "../contract/outcome.ts";

/** The message goes to the audit log and to every list of jobs, so it is cut. The output has the whole result. */
export function failureOfResult(result: CallToolResult): Failure {
  const { content, structuredContent } = result;
  const text = content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
  const fallback = structuredContent === undefined ? "The tool reported an error." : structuredContent;
  return { code: "tool_error", message: truncateLine(text || valueToText(fallback)), output: result };
}

/** Many servers report a tool's error as one of the protocol, with the details in its `data`. */
export function failureOfRequest({ message, data }: ProtocolError): Failure {
  const texts = data === undefined ? [message] : [message, valueToText(data)];
  return failureOfResult({ content: texts.map((text) => ({ type: "text", text })), isError: true });
}
