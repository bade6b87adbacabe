// Bare MCP clients. Each `call` is sent once, and resolves with the result, or with nothing if the answer was lost.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { CLI_ARGS } from "../../../../support/system.ts";

const clientInfo = { name: "campaign", version: "1" };
const HELLO = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo };
const STATELESS = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientInfo": clientInfo,
  "io.modelcontextprotocol/clientCapabilities": {},
};

function resultOf({ result, error }) {
  if (error) throw new Error(`an MCP request failed: ${error.message}`);
  return result;
}

/** `toolward mcp`. It would start a daemon of its own, so open it only while no kill can come. */
export async function openBridge({ daemon, fail }, token, wait_s) {
  const env = { ...process.env, TOOLWARD_HOME: daemon.home, TOOLWARD_TOKEN: token };
  const child = spawn(process.execPath, [...CLI_ARGS, "mcp", "--wait", `${wait_s}`], { env });
  let [lastId, errors] = [0, ""];
  const waiting = new Map();
  child.stderr.on("data", (chunk) => {
    errors += chunk;
  });
  const closed = once(child, "close");
  const endedEarly = () => fail(new Error(`toolward mcp ended by itself: ${errors}`));
  child.on("close", endedEarly);
  createInterface(child.stdout).on("line", (line) => {
    const message = JSON.parse(line);
    waiting.get(message.id)?.(message);
    waiting.delete(message.id);
  });
  const write = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  function request(method, params) {
    write({ id: ++lastId, method, params });
    return new Promise((resolve) => waiting.set(lastId, resolve)).then(resultOf);
  }
  await request("initialize", HELLO);
  write({ method: "notifications/initialized" });
  return {
    via: "bridge",
    call: (name, input) => request("tools/call", { name, arguments: input }),
    close() {
      child.off("close", endedEarly).stdin.end();
      return closed;
    },
  };
}

/** /mcp, in the stateless revision or in that of 2025, whose sessions end with the daemon. */
export function httpClient({ daemon }, token, isStateless) {
  let lastId = 0;
  let session = "";
  async function post(method, params, headers) {
    const { host } = new URL(await daemon.address());
    const accept = "application/json, text/event-stream";
    const sent = fetch(`http://${host}/mcp`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json", accept, ...headers },
      body: JSON.stringify({ jsonrpc: "2.0", id: ++lastId, method, params }),
    });
    const body = await sent.then((response) => response.text()).catch(() => undefined);
    if (body === undefined) return undefined;
    const { status, headers: given } = await sent;
    const message = JSON.parse(/^data: (.*"id".*)$/m.exec(body)?.[1] ?? body);
    return { status, message, session: given.get("mcp-session-id") };
  }
  async function call(name, input) {
    const [method, params] = ["tools/call", { name, arguments: input }];
    if (isStateless) {
      const headers = { "mcp-protocol-version": "2026-07-28", "mcp-method": method, "mcp-name": name };
      const answer = await post(method, { ...params, _meta: STATELESS }, headers);
      return answer && resultOf(answer.message);
    }
    while (!session) session = (await post("initialize", HELLO))?.session;
    const answer = await post(method, params, { "mcp-session-id": session });
    if (answer?.status !== 404) return answer && resultOf(answer.message);
    session = "";
    return call(name, input);
  }
  return { via: "http", call, close() {} };
}
