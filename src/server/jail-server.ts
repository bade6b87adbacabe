// What a wrapped program finds on its jail's loopback: its models, its hooks and the gated tools. Nothing else of the
// daemon is served there, and its token works nowhere else.
import type { IncomingMessage, ServerResponse } from "node:http";
import type { AgentTools } from "../../runtime/agents/agent-tools.ts";
import { messageOf } from "../../runtime/base/errors.ts";
import type { Run } from "../../runtime/wraps/run.ts";
import { HttpError } from "./access.ts";
import type { Dispatch } from "./dispatch.ts";
import { serveHook } from "./hooks.ts";
import { HttpServer } from "./http-server.ts";
import type { McpSession } from "./mcp-endpoint.ts";
import { isForModels, type ModelEndpoint, modelTokenIn } from "./models.ts";
import { TokenQuota } from "./token-quota.ts";

export interface JailServerParts {
  dispatch: Dispatch;
  models: ModelEndpoint;
  agentTools: AgentTools;
}

const WRONG_TOKEN =
  "This token is not this run's. Send the one that toolward wrap has put in the program's environment, in place of a key.";

/** Serves the run's connections until its program has ended. */
export function serveJail({ dispatch, models, agentTools }: JailServerParts, run: Run): void {
  const caller = { session: run.session, plan: run.plan };
  const quota = new TokenQuota();
  const sockets = new Set<{ destroy(): void }>();
  let mcp: Promise<McpSession> | undefined;

  async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!run.hasToken(modelTokenIn(request))) throw new HttpError(401, WRONG_TOKEN);
    server.markAuthenticated(request.socket);
    if (isForModels(request)) return models.serve(caller, request, response);
    const path = request.url?.split("?")[0] ?? "";
    const isHook = path.startsWith("/hooks/");
    if (!isHook && path !== "/mcp")
      throw new HttpError(404, "Only /models, /hooks and /mcp are served here.");
    server.countAgainst(quota, request, response);
    if (isHook) return serveHook(agentTools, caller, request, response);
    // The MCP SDK is large, so it is loaded at first use.
    mcp ??= import("./mcp-endpoint.ts").then(({ openJailMcp }) => openJailMcp(dispatch, caller, quota));
    await (await mcp).serve(request, response);
  }

  const server = new HttpServer((request, response) => {
    route(request, response).catch((error: unknown) => {
      if (isForModels(request)) return models.refuse(error, request, response, run.session);
      if (!response.headersSent)
        response.writeHead(error instanceof HttpError ? error.status : 500, { "content-type": "text/plain" });
      response.end(`${messageOf(error)}\n`);
    });
  });
  run.on("connection", (socket) => {
    sockets.add(socket.on("close", () => sockets.delete(socket)));
    server.http.emit("connection", socket);
  });
  function close(): void {
    run.removeAllListeners("connection");
    for (const socket of sockets) socket.destroy();
    mcp?.then((opened) => opened.close()).catch(() => {});
  }
  run.exited.addEventListener("abort", close, { once: true });
}
