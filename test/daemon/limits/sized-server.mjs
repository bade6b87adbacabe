// An MCP server over stdio with as many tools as its argument says. Each answers in a message of `bytes`.
import { createInterface } from "node:readline";

const tools = Array.from({ length: Number(process.argv[2]) }, (_, n) => ({
  name: `t${n}`,
  inputSchema: { type: "object" },
}));

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "sized", version: "1" },
  }),
  "tools/list": () => ({ tools }),
  "tools/call": () => ({ content: [] }),
};

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const message = JSON.stringify({ jsonrpc: "2.0", id, result: METHODS[method](params) });
  console.log(message.padEnd(params?.arguments?.bytes ?? 0));
});
