import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { Client, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { end, expectEcho, type Peer } from "./peer.ts";
import { overLines } from "./thin.ts";

export const EVERYTHING = fileURLToPath(
  import.meta.resolve("@modelcontextprotocol/server-everything/dist/index.js"),
);

/** The official client, over any transport. */
export async function connectMcp(transport: Transport, tool = "echo") {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(transport);
  return {
    async echo(input: Record<string, unknown>): Promise<void> {
      const { isError } = await client.callTool({ name: tool, arguments: input });
      if (isError) throw new Error("the MCP echo failed");
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}

/** Connects directly to the reference server over stdio, with no policy, sandbox or audit log. */
export function startDirectMcp() {
  return connectMcp(
    new StdioClientTransport({ command: process.execPath, args: [EVERYTHING, "stdio"], stderr: "ignore" }),
  );
}

export async function startThinMcp(): Promise<Peer> {
  const child = spawn(process.execPath, [EVERYTHING, "stdio"], { stdio: ["pipe", "pipe", "ignore"] });
  const call = overLines(child.stdout, child.stdin);
  const clientInfo = { name: "bench", version: "1" };
  await call("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
  child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" })}\n`);
  return {
    async echo(input) {
      const { content } = await call("tools/call", { name: "echo", arguments: input });
      expectEcho(content[0].text, input.message);
    },
    [Symbol.asyncDispose]: () => end(child),
  };
}
