// The limits on MCP servers, and on the clients of /mcp.
import { join } from "node:path";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon } from "../../support/daemon.ts";
import { mcpHeaders } from "../../support/unruly-clients.ts";
import { request } from "../../support/wire.ts";
import { growing, outcomeOf, outputOf } from "./bound.ts";

const serverWith = (tools) => ({
  command: "node",
  args: [join(import.meta.dirname, "sized-server.mjs"), tools],
  read_paths: [import.meta.dirname],
});

test("a server may offer as many tools as the limit, and one with more is broken", async () => {
  const mcp_servers = { at: serverWith(LIMITS.tools), past: serverWith(LIMITS.tools + 1) };
  const daemon = await startDaemon({ config: { mcp_servers } });
  await daemon.call("tool.list");
  expect((await daemon.call("mcp.list")).servers).toMatchObject([
    { name: "at", tools: LIMITS.tools },
    { name: "past", tools: 0, problem: expect.stringContaining("list of tools is too long") },
  ]);
});

test("a message past the limit ends its server, which is started again", async () => {
  const daemon = await startDaemon({ config: { mcp_servers: { s: serverWith(1) } } });
  const agent = await daemon.agent();
  const answerOf = (bytes) => outcomeOf(() => outputOf(agent.submit("s.t0", { bytes })));
  const { mcp_message_bytes } = LIMITS;
  expect(await answerOf(mcp_message_bytes)).toBe("accepted");
  // The size is checked between reads from the pipe, so the excess must be more than one read.
  expect(await answerOf(mcp_message_bytes + 2 ** 20)).toContain(`more than ${mcp_message_bytes} bytes`);
  expect(await answerOf(0)).toBe("accepted");
});

async function startMcpFace() {
  const daemon = await startDaemon();
  const post = async (token, message, headers = {}) => {
    const response = await fetch(`http://127.0.0.1:${daemon.port}/mcp`, {
      method: "POST",
      headers: { ...mcpHeaders(token), ...headers },
      body: JSON.stringify(message),
    });
    await response.text();
    return response;
  };
  /**
   * Opens an MCP session. Returns a function that sends a request in it and resolves with the HTTP status.
   */
  const open = async ({ token }) => {
    const params = {
      protocolVersion: "2025-06-18",
      capabilities: {},
      clientInfo: { name: "test", version: "1" },
    };
    const id = (await post(token, request("initialize", params))).headers.get("mcp-session-id");
    return async () => (await post(token, request("ping"), { "mcp-session-id": id })).status;
  };
  return { open, newSession: () => daemon.call("session.create") };
}

async function expectLongestUnusedClosed(limit, open) {
  const [oldest, second] = [await open(), await open()];
  await growing(open, 50)(limit - 2);
  expect(await oldest()).toBe(200);
  const newest = await open();
  expect([await second(), await oldest(), await newest()]).toEqual([404, 200, 200]);
}

test("past a token's limit of MCP sessions, the longest unused one is closed", async () => {
  const { open, newSession } = await startMcpFace();
  const session = await newSession();
  await expectLongestUnusedClosed(LIMITS.mcp_http_sessions, () => open(session));
});

test("past the limit of tokens at /mcp, the longest unused one's MCP sessions are closed", async () => {
  const { open, newSession } = await startMcpFace();
  await expectLongestUnusedClosed(LIMITS.mcp_http_tokens, async () => open(await newSession()));
});
