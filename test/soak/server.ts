// The one loopback server that the soak's daemon reaches: downloads, models, a remote MCP server, the webhook and traces.
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { turnOf } from "../support/provider.ts";

export const DOWNLOAD_BYTES = 2 ** 20;
const DOWNLOAD = randomBytes(DOWNLOAD_BYTES);
const EVENT_GAP_MS = 30;

async function streamReply(request, body, response) {
  const turn = turnOf(request, body, response);
  const events = turn.eventsOf({ text: "A word. ".repeat(500), usage: { input: 4000, output: 1000 } });
  for (const event of events) {
    turn.write([event]);
    await sleep(EVENT_GAP_MS);
    if (body.includes("Break off")) return response.destroy();
  }
  response.end();
}

const MCP_RESULTS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "remote", version: "1" },
  }),
  "tools/list": () => ({ tools: [{ name: "lookup", inputSchema: { type: "object" } }] }),
  "tools/call": () => ({ content: [{ type: "text", text: "found" }] }),
};

function answerMcp(request, body, response) {
  if (request.method !== "POST") return response.writeHead(405).end();
  const { id, method, params } = JSON.parse(body);
  if (id === undefined) return response.writeHead(202).end();
  const session = request.headers["mcp-session-id"] ?? randomUUID();
  response.writeHead(200, { "content-type": "application/json", "mcp-session-id": session });
  response.end(JSON.stringify({ jsonrpc: "2.0", id, result: MCP_RESULTS[method]?.(params) ?? {} }));
}

const ROUTES = {
  model: streamReply,
  mcp: answerMcp,
  download: (_request, _body, response) => response.end(DOWNLOAD),
  endless: (_request, _body, response) => response.write(DOWNLOAD),
};

export async function startServer() {
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    const route = ROUTES[request.url.split("/")[1]];
    if (body && route) route(request, `${body}`, response);
    else response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${server.address().port}`;
  return { host, url: `http://${host}` };
}
