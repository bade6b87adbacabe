import { type CallToolResult, SdkError, Server } from "@modelcontextprotocol/server";
import { messageOf } from "../../runtime/base/errors.ts";
import { traceContextIn } from "../../runtime/protocol/origin.ts";
import { version } from "../version.ts";
import type { Agent } from "./agent.ts";
import type { AbortKind, McpRequest } from "./jobs.ts";
import { clientNameIn, isModelClient } from "./model-clients.ts";
import { errorResult, withNote, withoutRepeatedText } from "./results.ts";

const GATE = "These tools run through Toolward, which checks each call against the user's policy and budget.";
const STAGE =
  "File changes are staged: the user's files do not have them until toolward_apply is approved, and toolward_rollback undoes a mistake.";
const RESULTS = `A refusal says what to do next. A result that is pending is still running, or waits for a person: call toolward_wait or toolward_cancel, or do other work first.
A long result comes in pages: the last line of each names the call that gives the next.`;

type Lifetime = "connection" | "request";

/** The SDK aborts with its own error when the connection closes, and with the client's reason on a cancel. */
function abortKindOf(reason: unknown, lifetime: Lifetime): AbortKind {
  if (!(reason instanceof SdkError)) return "cancelled";
  return lifetime === "request" ? "hung_up" : "gone";
}

/** A program may read the first block and the structured part as the tool's own, so for it the news comes last. */
const withNews = (result: CallToolResult, news: string, isTextOnly: boolean): CallToolResult =>
  isTextOnly
    ? withNote(result, news)
    : { ...result, content: [...result.content, { type: "text", text: `\n[${news}]` }] };

/**
 * Makes the MCP server for one connection or, in the stateless revision over HTTP, for one request.
 * Not every client shows its model the instructions, so the `news` of earlier work comes with the first result too.
 */
export function serverFor(agent: Agent, lifetime: Lifetime, news?: string): Server {
  const { wrapped_plan, whileDaemonIsThere = (work) => work(() => false) } = agent.options;
  const instructions = [GATE, !wrapped_plan && STAGE, RESULTS, news].filter(Boolean).join("\n");
  let untold = news;
  const server = new Server(
    { name: "toolward", version },
    { capabilities: { tools: { listChanged: true }, logging: {} }, instructions },
  );
  let level: unknown;
  server.setRequestHandler("logging/setLevel", ({ params }) => {
    level = params.level;
    return {};
  });
  const clientOf = (envelope?: unknown): string | undefined =>
    clientNameIn(envelope) ?? server.getClientVersion()?.name;
  server.oninitialized = () => agent.identify(clientOf());
  server.setRequestHandler("tools/list", async (_, { mcpReq }) => {
    agent.identify(clientOf(mcpReq.envelope));
    return { tools: await whileDaemonIsThere(() => agent.list()) };
  });
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq, http }) => {
    const { signal, _meta, notify } = mcpReq;
    const progressToken = _meta?.progressToken;
    const trace =
      traceContextIn({ ..._meta }) ?? (http?.req && traceContextIn(Object.fromEntries(http.req.headers)));
    const client = clientOf(mcpReq.envelope);
    agent.identify(client);
    const request: McpRequest = {
      isTextOnly: agent.options.text_only || isModelClient(client),
      origin: { ...trace, mcp_request_id: String(mcpReq.id) },
      deadline_ms: Date.now() + agent.options.wait_ms,
      abortKind: () => (signal.aborted ? abortKindOf(signal.reason, lifetime) : undefined),
      log:
        level === "debug" || level === "info"
          ? (data) =>
              notify({ method: "notifications/message", params: { level: "info", data } }).catch(() => {})
          : undefined,
      progress:
        progressToken === undefined
          ? undefined
          : (report) =>
              notify({ method: "notifications/progress", params: { progressToken, ...report } }).catch(
                () => {},
              ),
    };
    const { result, schema } = await whileDaemonIsThere((isAbandoned) =>
      agent.call(params.name, params.arguments ?? {}, {
        ...request,
        abortKind: () => request.abortKind() ?? (isAbandoned() ? "gone" : undefined),
      }),
    ).catch((error: unknown) => ({ result: errorResult(messageOf(error)), schema: undefined }));
    // A client checks that a tool with an output schema gives structured content.
    const once = request.isTextOnly && !schema ? withoutRepeatedText(result) : result;
    const told = untold ? withNews(once, untold, request.isTextOnly) : once;
    if (!signal.aborted) untold = undefined;
    return server.projectCallToolResult(told, schema);
  });
  if (lifetime === "connection") {
    const tell = (): void => void server.sendToolListChanged().catch(() => {});
    agent.on("toolsChanged", tell);
    server.onclose = () => void agent.off("toolsChanged", tell);
  }
  return server;
}
