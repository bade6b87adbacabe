// MCP over Streamable HTTP, at /mcp. server.ts has already checked Host, Origin and the token.

import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport as Transport,
} from "@modelcontextprotocol/server";
import { LRUCache } from "lru-cache";
import { parseIfJson } from "../../runtime/base/json.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import { isTooDeep } from "../../runtime/base/validation.ts";
import { Agent, DEFAULT_WAIT_MS } from "../mcp/agent.ts";
import type { SessionApi } from "../mcp/api.ts";
import { earlierWork } from "../mcp/earlier-work.ts";
import { refusalOfInexactArguments } from "../mcp/inexact-arguments.ts";
import { serverFor } from "../mcp/server.ts";
import { newCaller } from "./caller.ts";
import type { Dispatch } from "./dispatch.ts";
import { PendingWaits } from "./pending-waits.ts";
import { RequestQueue } from "./request-queue.ts";
import type { TokenQuota } from "./token-quota.ts";

export interface McpSession {
  serve(request: IncomingMessage, response: ServerResponse): Promise<void>;
  close(): void;
}

const BODY = { maxRequestBodySize: LIMITS.frame_bytes };

/** Sets up the agent, request queue and transports that all /mcp requests with one session's token share. */
async function openMcpSession(
  dispatch: Dispatch,
  session: string,
  quota: TokenQuota,
  wrapped_plan?: string,
): Promise<McpSession> {
  const queue = new RequestQueue(quota, dispatch);
  const waits = new PendingWaits();
  const caller = newCaller(session, waits, { nextSlice: () => queue.nextSlice() });
  const api: SessionApi = {
    async call(method, params) {
      if (isTooDeep(params, LIMITS.json_depth + 1))
        throw new Error(`The input is nested more than ${LIMITS.json_depth} levels deep.`);
      return queue.run(async () => {
        try {
          return await queue.dispatch(caller, method, params);
        } finally {
          queue.release();
        }
      });
    },
  };
  const agent = await Agent.open(api, { wait_ms: DEFAULT_WAIT_MS, code_mode: false, wrapped_plan });
  const stateless = createMcpHandler(() => serverFor(agent, "request"), { legacy: "reject", ...BODY });
  agent.on("toolsChanged", () => stateless.notify.toolsChanged());
  // The 2025 revisions of MCP need a lasting transport for each client, for cancellation and list changes.
  const legacyTransports = new LRUCache<string, Transport>({
    max: LIMITS.mcp_http_sessions,
    dispose: (transport) => void transport.close(),
  });

  async function serveLegacy(request: Request, parsedBody: unknown): Promise<Response> {
    const id = request.headers.get("mcp-session-id");
    if (id !== null) {
      const error = { code: -32001, message: "Session not found" };
      return (
        legacyTransports.get(id)?.handleRequest(request, { parsedBody }) ??
        Response.json({ jsonrpc: "2.0", id: null, error }, { status: 404 })
      );
    }
    const transport: Transport = new Transport({
      ...BODY,
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (newId) => void legacyTransports.set(newId, transport),
      onsessionclosed: (oldId) => void legacyTransports.delete(oldId),
    });
    await serverFor(agent, "connection", await earlierWork(agent)).connect(transport);
    const response = await transport.handleRequest(request, { parsedBody });
    if (transport.sessionId === undefined) await transport.close();
    return response;
  }

  async function fetch(request: Request): Promise<Response> {
    // `toNodeHandler` has already limited the size of the body.
    const body = await request.clone().text();
    const refusal = refusalOfInexactArguments(body);
    if (refusal) return Response.json(refusal);
    // Given no body, the SDK reads the request itself, and answers bad JSON with its own error.
    const parsedBody = parseIfJson(body);
    return (await isLegacyRequest(request, parsedBody, BODY))
      ? serveLegacy(request, parsedBody)
      : stateless.fetch(request, { parsedBody });
  }
  return {
    serve: toNodeHandler({ fetch }, BODY),
    close() {
      agent.close();
      legacyTransports.clear();
      void stateless.close();
      queue.close();
      waits.end();
    },
  };
}

/** The /mcp of a wrapped run's jail, which offers the gated servers' tools in that run's plan. */
export const openJailMcp = (
  dispatch: Dispatch,
  { session, plan }: { session: string; plan: string },
  quota: TokenQuota,
): Promise<McpSession> => openMcpSession(dispatch, session, quota, plan);

export class McpEndpoint {
  readonly #dispatch: Dispatch;
  readonly #quotaOf: (session: string) => TokenQuota;
  readonly #sessions = new LRUCache<string, Promise<McpSession>>({
    max: LIMITS.mcp_http_tokens,
    dispose: (opening) =>
      void opening.then(
        (opened) => opened.close(),
        () => {},
      ),
  });

  constructor(dispatch: Dispatch, quotaOf: (session: string) => TokenQuota) {
    this.#dispatch = dispatch;
    this.#quotaOf = quotaOf;
  }

  disconnect(session: string): void {
    this.#sessions.delete(session);
  }

  async serve(session: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const opening =
      this.#sessions.get(session) ?? openMcpSession(this.#dispatch, session, this.#quotaOf(session));
    this.#sessions.set(session, opening);
    const opened = await opening.catch((error: unknown) => {
      this.#sessions.delete(session);
      throw error;
    });
    await opened.serve(request, response);
  }
}
