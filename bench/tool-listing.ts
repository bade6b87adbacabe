// Times a listing of 500 upstream tools through the gate, against the same server listed directly.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { LAUNCHER, scratchFolder, startDaemon } from "./daemon.ts";
import { compare, figure, judged, latency, ratio } from "./measure.ts";

const TOOLS = 500;
const SERVER = join(import.meta.dirname, "../test/support/listing-server.mjs");

const toolNumbered = (number: number) => ({
  name: `tool_${number}`,
  description: "Finds the records that match a query, and gives one page of them, the newest first.",
  inputSchema: {
    type: "object",
    properties: {
      query: { type: "string", description: "What to look for." },
      state: { type: "string", enum: ["open", "closed", "all"] },
      limit: { type: "integer", minimum: 1, maximum: 100 },
    },
    required: ["query"],
  },
});

async function connect(args: string[], env: Record<string, string> = {}) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env }));
  return {
    async list(): Promise<void> {
      const { tools } = await client.listTools(undefined, { cacheMode: "bypass" });
      if (tools.length < TOOLS) throw new Error(`only ${tools.length} tools were listed`);
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}

export async function toolListingSuite(): Promise<void> {
  using folder = scratchFolder();
  const args = [SERVER, join(folder.path, "tools.json")];
  const tools = Array.from({ length: TOOLS }, (_, number) => toolNumbered(number));
  writeFileSync(join(folder.path, "tools.json"), JSON.stringify(tools));
  await using daemon = await startDaemon({ mcp_servers: { many: { command: "node", args } } });
  await using gated = await connect([LAUNCHER, "mcp", "--workspace", folder.path], {
    TOOLWARD_HOME: daemon.home,
  });
  await using direct = await connect(args);
  await gated.list();

  const times = await compare({ toolward: () => latency(gated.list), direct: () => latency(direct.list) });
  figure(`${TOOLS} tools through toolward mcp, median`, times.toolward, "ms");
  figure("from the running server itself", times.direct, "ms");
  ratio("Toolward / the server itself", times.toolward / times.direct);
  const { events } = await daemon.operator.call("events.list", { type: "mcp.listing" });
  judged("times that the server was asked, its first start included", events.length, "", "≤", 1);
}
