// An MCP server with one tool, which answers with the result that it is given.
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

serveStdio(() => {
  const server = new Server({ name: "results", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({
    tools: [{ name: "give", inputSchema: { type: "object" } }],
  }));
  server.setRequestHandler("tools/call", ({ params }) => params.arguments);
  return server;
});
