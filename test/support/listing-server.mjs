// An MCP server over stdio that offers the tools in the JSON file that it is given, a few to a page.
// A call is answered with its argument `result` or `error`, or else with its arguments and how often the tools were listed.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const tools = JSON.parse(readFileSync(process.argv[2], "utf8"));
const PAGE = Number(process.env.PAGE ?? tools.length);
/** With pages it ends as many servers do, though strict clients refuse that. */
const LAST_CURSOR = process.env.PAGE ? null : undefined;
let listings = 0;

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    result: { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "listing", version: "1" } },
  }),
  "tools/list": ({ cursor } = {}) => {
    const [from, to] = [Number(cursor ?? 0), Number(cursor ?? 0) + PAGE];
    if (from === 0) listings++;
    return {
      result: { tools: tools.slice(from, to), nextCursor: to < tools.length ? `${to}` : LAST_CURSOR },
    };
  },
  "tools/call": ({ arguments: input }) =>
    input.result || input.error
      ? input
      : { result: { content: [{ type: "text", text: JSON.stringify({ input, listings }) }] } },
};

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method in METHODS) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...METHODS[method](params) }));
});
