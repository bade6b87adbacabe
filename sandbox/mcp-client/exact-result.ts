// Keeps large numbers in an MCP result exact by making them strings. Refusing the result is not an
// option, because the call has already taken effect.
import { createParser } from "eventsource-parser";
import { firstInexactNumber, quoteInexactNumbers } from "../base/inexact-numbers.ts";
import { truncateLine } from "../base/log-line.ts";

type Message = { result?: { content?: unknown; structuredContent?: unknown } } | null;

/**
 * If a server's message is a tool's result, makes its inexact
 * numbers strings and adds a note that says so.
 */
export function withExactResult(json: string): string {
  const quotedJson = quoteInexactNumbers(json);
  if (quotedJson === json) return json;
  try {
    const message: Message = JSON.parse(quotedJson);
    const { content = [], structuredContent } = message?.result ?? {};
    const isCallResult = structuredContent !== undefined || message?.result?.content !== undefined;
    // Other messages are left alone: the bounds in a tool's schema, for one, must stay numbers.
    if (!message?.result || !isCallResult || !Array.isArray(content)) return json;
    const found = firstInexactNumber(JSON.parse(json).result, message.result);
    if (!found) return json;

    const note = truncateLine(
      `Numbers too large to pass on exactly are given as strings of the same digits, as at ${found.path.join(".")}.`,
    );
    message.result.content = [...content, { type: "text", text: `[Toolward: ${note}]` }];
    // The output schema that clients are given accepts any result
    // with a `toolward` key, so the strings pass it.
    if (typeof structuredContent === "object" && structuredContent && !Array.isArray(structuredContent))
      message.result.structuredContent = { toolward: { note }, ...structuredContent };
    return JSON.stringify(message);
  } catch {
    // The SDK deals with what is not JSON.
    return json;
  }
}

/** `withExactResult` for each event of a stream. */
export function exactEvents(): TransformStream<string, string> {
  let parser: ReturnType<typeof createParser>;
  return new TransformStream({
    start(controller) {
      parser = createParser({
        onRetry: (delay_ms) => controller.enqueue(`retry: ${delay_ms}\n`),
        onEvent({ id, event, data }) {
          if (id !== undefined) controller.enqueue(`id: ${id}\n`);
          if (event !== undefined) controller.enqueue(`event: ${event}\n`);
          controller.enqueue(`data: ${withExactResult(data).replaceAll("\n", "\ndata: ")}\n\n`);
        },
      });
    },
    transform: (text) => parser.feed(text),
  });
}

/** `withExactResult` for a body that is one message. */
export function exactBody(): TransformStream<string, string> {
  let body = "";
  return new TransformStream({
    transform(text) {
      body += text;
    },
    flush: (controller) => controller.enqueue(withExactResult(body)),
  });
}
