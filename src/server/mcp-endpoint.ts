// Streamable HTTP at /mcp. The caller has checked Host, Origin and the token.
import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport as Transport,
} from "@modelcontextprotocol/server";
import { LRUCache } from "lru-cache";
import { LIMITS } from "../../runtime/base/limits.ts";
import { isTooDeep } from "../../runtime/base/validation.ts";
import { Agent, DEFAULT_WAIT_MS } from "../mcp/agent.ts";
import type { Api } from "../mcp/api.ts";
import { refusalOfInexactArguments } from "../mcp/inexact-arguments.ts";
import { serverFor } from "../mcp/server.ts";
import type { Dispatch } from "./dispatch.ts";
import { Waits } from "./pending-waits.ts";
import { Line } from "./request-queue.ts";
import type { Share } from "./token-quota.ts";

interface Desk {
  serve(request: IncomingMessage, response: ServerResponse): Promise<void>;
  close(): void;
}

const BODY = { maxRequestBodySize: LIMITS.frame_bytes };

/** Given no parsed body, the SDK reads the request itself and says what is wrong with it. */
function parseIfJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

/** All that is kept for one session's token. */
async function openDesk(dispatch: Dispatch, session: string, share: Share): Promise<Desk> {
  const line = new Line(share, dispatch);
  const caller = { session, patience: new Waits(), turn: () => line.turn(), subscribe() {} };
  const api: Api = {
    async call(method, params) {
      if (isTooDeep(params, LIMITS.json_depth + 1))
        throw new Error(`The input is nested more than ${LIMITS.json_depth} levels deep.`);
      return line.run(async () => {
        try {
          return await line.dispatch(caller, method, params);
        } finally {
          line.leave();
        }
      });
    },
  };
  const agent = await Agent.open(api, { wait_ms: DEFAULT_WAIT_MS, code_mode: false });
  const stateless = createMcpHandler(() => serverFor(agent, "request"), { legacy: "reject", ...BODY });
  agent.on("toolsChanged", () => stateless.notify.toolsChanged());
  // The 2025 revisions need a conversation of their own for cancellation and list changes.
  const conversations = new LRUCache<string, Transport>({
    max: LIMITS.mcp_http_sessions,
    dispose: (transport) => void transport.close(),
  });

  async function converse(request: Request, parsedBody: unknown): Promise<Response> {
    const id = request.headers.get("mcp-session-id");
    if (id !== null) {
      const error = { code: -32001, message: "Session not found" };
      return (
        conversations.get(id)?.handleRequest(request, { parsedBody }) ??
        Response.json({ jsonrpc: "2.0", id: null, error }, { status: 404 })
      );
    }
    const transport: Transport = new Transport({
      ...BODY,
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (newId) => void conversations.set(newId, transport),
      onsessionclosed: (oldId) => void conversations.delete(oldId),
    });
    await serverFor(agent, "connection").connect(transport);
    const response = await transport.handleRequest(request, { parsedBody });
    if (transport.sessionId === undefined) await transport.close();
    return response;
  }

  async function fetch(request: Request): Promise<Response> {
    // `toNodeHandler` has bounded the body.
    const body = await request.clone().text();
    const refusal = refusalOfInexactArguments(body);
    if (refusal) return Response.json(refusal);
    const parsedBody = parseIfJson(body);
    return (await isLegacyRequest(request, parsedBody, BODY))
      ? converse(request, parsedBody)
      : stateless.fetch(request, { parsedBody });
  }
  return {
    serve: toNodeHandler({ fetch }, BODY),
    close() {
      agent.close();
      conversations.clear();
      void stateless.close();
      line.close();
      caller.patience.end();
    },
  };
}

export class McpEndpoint {
  readonly #dispatch: Dispatch;
  readonly #shareOf: (session: string) => Share;
  readonly #desks = new LRUCache<string, Promise<Desk>>({
    max: LIMITS.mcp_http_tokens,
    dispose: (desk) =>
      void desk.then(
        (opened) => opened.close(),
        () => {},
      ),
  });

  constructor(dispatch: Dispatch, shareOf: (session: string) => Share) {
    this.#dispatch = dispatch;
    this.#shareOf = shareOf;
  }

  disconnect(session: string): void {
    this.#desks.delete(session);
  }

  async serve(session: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const opening = this.#desks.get(session) ?? openDesk(this.#dispatch, session, this.#shareOf(session));
    this.#desks.set(session, opening);
    const desk = await opening.catch((error: unknown) => {
      this.#desks.delete(session);
      throw error;
    });
    await desk.serve(request, response);
  }
}
