// A misbehaving MCP server over stdio. It writes the file PARTING_FILE when its input ends.
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const lineOf = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
const never = () => new Promise(() => {});
const flood = (line) => process.stdout.write(line.repeat(10_000), () => setImmediate(flood, line));
const input = createInterface({ input: process.stdin });
let listings = 0;

const TOOLS = {
  listings: () => listings,
  nag: () => process.stdout.write(lineOf({ method: "notifications/tools/list_changed" }).repeat(500)),
  babble: () => never(flood("{\n")),
  deafen: () => {
    input.pause();
    return never(flood(lineOf({ id: "x".repeat(10_000), method: "ping" })));
  },
  blurt: () => {
    console.error(`the key ${process.env.KEY} was refused`);
    process.exit(1);
  },
};
const SLOPPY = { type: "object", properties: { a: { properties: { b: {} }, required: true } } };

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: "unruly", version: "1" },
  }),
  "tools/list": () => {
    listings++;
    const tools = Object.keys(TOOLS).map((name) => ({ name, inputSchema: { type: "object" } }));
    return { tools: [...tools, { name: "sloppy", inputSchema: SLOPPY }] };
  },
  "tools/call": async ({ name }) => ({ content: [{ type: "text", text: `${await TOOLS[name]()}` }] }),
};

input.on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method in METHODS) process.stdout.write(lineOf({ id, result: await METHODS[method](params) }));
});
input.on("close", () => process.env.PARTING_FILE && writeFileSync(process.env.PARTING_FILE, ""));
