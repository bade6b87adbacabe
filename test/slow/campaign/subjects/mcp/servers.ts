// The two gated MCP servers, `remote` and `stdio`. Both are witnesses: each call that they take is noted as an effect.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { serveJson } from "../../driver/servers.ts";

/** The tools of both, with their settings in the config. A retry of `look` is not charged, since it is free. */
export const GATED_TOOLS = {
  send: { effect: "external", cost: 0.001 },
  guarded: { effect: "external", cost: 0.001, requires_approval: true },
  look: { effect: "read", cost: 0, idempotent: true },
};

export const REFUSAL = "The server will not do this";

/** Only the stdio server's processes have this in their command lines. */
export const programOf = ({ folder }) => join(folder, "gated", "stdio-server.mjs");

const tools = Object.keys(GATED_TOOLS).map((name) => ({ name, inputSchema: { type: "object" } }));
const serverInfo = { name: "campaign", version: "1" };

/**
 * A call's `server` says how it goes. The server `refuses` it and does nothing. Or, after the effect, it `drops` the
 * connection, `errs` with a 500, `dies`, or `stalls` until `release()`.
 */
export async function startServers(world) {
  const { moments, record, fail } = world;
  const released = Promise.withResolvers();
  async function onRequest(message, _, response) {
    if (message?.id === undefined) return response.writeHead(message ? 202 : 405).end();
    const { id, method, params } = message;
    const answer = (fields) =>
      response
        .setHeader("content-type", "application/json")
        .end(JSON.stringify({ jsonrpc: "2.0", id, ...fields }));
    if (method === "initialize")
      return answer({
        result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo },
      });
    if (method === "tools/list") return answer({ result: { tools } });
    if (method !== "tools/call") return answer({ error: { code: -32601, message: "No such method" } });

    const { tag, server, linger_ms } = params.arguments;
    if (server === "refuses") return response.writeHead(403).end(REFUSAL);
    record.mcp.effects.push({ tag, at_ms: Date.now() });
    moments.emit("a gated server's effect");
    await (server === "stalls" ? released.promise : sleep(linger_ms));
    if (server === "drops") response.destroy();
    else if (server === "errs") response.writeHead(500).end();
    else answer({ result: { content: [{ type: "text", text: `done: ${tag}` }] } });
  }
  const { host, close } = await serveJson(onRequest, fail);
  cpSync(join(import.meta.dirname, "stdio-server.mjs"), programOf(world));
  const url = `http://${host}/mcp`;
  const stdio = {
    command: process.execPath,
    args: [programOf(world), url],
    network: [host],
    workspace: "none",
  };
  const mcp_servers = { remote: { url, tools: GATED_TOOLS }, stdio: { ...stdio, tools: GATED_TOOLS } };
  return { config: { mcp_servers }, close, release: released.resolve };
}
