// /hooks/CLIENT, in a wrapped run's jail: a client asks whether it may use one of its own tools.

import type { IncomingMessage, ServerResponse } from "node:http";
import { z } from "zod";
import type { AgentTools } from "../../runtime/agents/agent-tools.ts";
import type { Client } from "../../runtime/agents/client.ts";
import { CLIENTS } from "../../runtime/agents/known-clients.ts";
import { messageOf } from "../../runtime/base/errors.ts";
import { isObject, parseIfJson } from "../../runtime/base/json.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import { isTooDeep, parseOrThrow } from "../../runtime/base/validation.ts";
import { traceContextIn } from "../../runtime/protocol/origin.ts";

/** The part of a hook's input that all three clients share. */
const hookInput = z.object({
  tool_name: z.string().min(1),
  tool_input: z.unknown(),
  cwd: z.string().max(LIMITS.given_path_chars).default("."),
});

/** Reads a body to its end even if it is too large, since a hook reads no answer before it has sent everything. */
async function readJson(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes <= LIMITS.input_bytes) chunks.push(chunk);
  }
  if (bytes > LIMITS.input_bytes)
    throw new Error(`Its input is larger than ${LIMITS.input_bytes} bytes. Send it in smaller parts.`);
  const body = parseIfJson(Buffer.concat(chunks).toString());
  if (body === undefined) throw new Error("The hook's input is not JSON.");
  if (isTooDeep(body)) throw new Error(`Its input is nested more than ${LIMITS.json_depth} levels deep.`);
  return body;
}

/** Never rejects: whatever goes wrong is a refusal. */
export async function serveHook(
  tools: AgentTools,
  { plan }: { session: string; plan: string },
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const client = CLIENTS.find(({ name }) => request.url === `/hooks/${name}`);
  if (!client) return void response.writeHead(404).end("There is no such hook.\n");
  const gone = new AbortController();
  response.on("close", () => gone.abort("The client has stopped waiting for this call."));

  const refuse = (reason: string): object => client.deny(`Toolward refused this call. ${reason}`);
  async function answerFor({ mcp_prefix, allow }: Client): Promise<object> {
    const { tool_name: tool, tool_input, cwd } = parseOrThrow(hookInput, await readJson(request));
    const use = { tool, input: isObject(tool_input) ? tool_input : { input: tool_input }, cwd };
    const origin = traceContextIn(request.headers);
    // A gated MCP tool is judged when its call arrives.
    const refusal = tool.startsWith(mcp_prefix)
      ? undefined
      : await tools.refusalOf(plan, use, gone.signal, origin);
    return refusal === undefined ? allow(use) : refuse(refusal);
  }
  const answer = await answerFor(client).catch((error) => refuse(messageOf(error)));
  response.writeHead(200, { "content-type": "application/json" }).end(`${JSON.stringify(answer)}\n`);
}
