// The SDK rejects a whole list for one tool that departs from the protocol, and a whole result for one such block.
// So those are put in order before it reads them.
import { Client, isSpecType, type JSONRPCMessage, type Tool } from "@modelcontextprotocol/client";

type Fields = Record<string, unknown>;

const AS_SENT = "toolward/as-sent";

/** Servers in other languages often write null for a field that they leave out. */
const withoutNulls = (fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));

function isUsable(inputSchema: unknown): inputSchema is Tool["inputSchema"] {
  try {
    const { $schema = "" } = Object(inputSchema) as Fields;
    return typeof $schema === "string" && isSpecType.Tool({ name: "", inputSchema });
  } catch {
    // It is nested too deep to be checked.
    return false;
  }
}

/** A valid tool that carries the server's own. It keeps a usable schema, since the SDK judges the headers named there. */
function wrapped(tool: unknown): Tool {
  const { name, inputSchema } = Object(tool) as Fields;
  return {
    name: typeof name === "string" ? name : "",
    inputSchema: isUsable(inputSchema) ? inputSchema : { type: "object" },
    _meta: { [AS_SENT]: tool },
  };
}

/** A tool of `listTools` as its server sent it, which may be anything. */
export const asSent = (tool: Tool): unknown => tool._meta?.[AS_SENT];

const asText = (value: unknown): Fields => ({
  type: "text",
  text: typeof value === "string" ? value : JSON.stringify(value),
});

function validBlock(block: unknown): unknown {
  if (isSpecType.ContentBlock(block)) return block;
  const trimmed = withoutNulls(Object(block));
  return isSpecType.ContentBlock(trimmed) ? trimmed : asText(block);
}

function validResult(given: Fields, isModern: boolean): Fields {
  if (Array.isArray(given.tools)) {
    const { nextCursor, ...list } = withoutNulls(given);
    return { ...list, tools: given.tools.map(wrapped), ...(nextCursor ? { nextCursor } : {}) };
  }
  if (!("content" in given || "structuredContent" in given)) return given;
  const { content = [], structuredContent, ...rest } = withoutNulls(given);
  const blocks = [content].flat().map(validBlock);
  if (structuredContent === undefined) return { ...rest, content: blocks };
  // Before the revision of 2026, structured content is always an object.
  return isModern || (typeof structuredContent === "object" && !Array.isArray(structuredContent))
    ? { ...rest, content: blocks, structuredContent }
    : { ...rest, content: [...blocks, asText(structuredContent)] };
}

export class LenientClient extends Client {
  override async connect(...args: Parameters<Client["connect"]>): Promise<void> {
    await super.connect(...args);
    const [transport] = args;
    const deliver = transport.onmessage;
    const isModern = this.getProtocolEra() === "modern";
    const valid = (message: JSONRPCMessage): JSONRPCMessage =>
      "result" in message ? { ...message, result: validResult(message.result, isModern) } : message;
    transport.onmessage = (message, extra) => deliver?.(valid(message), extra);
  }
}
