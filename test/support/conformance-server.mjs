// The tools that the conformance suite asks for. The argument is the server's name, which begins each alias.
import { setTimeout as sleep } from "node:timers/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const text = { type: "text", text: "from the fixture" };
const image = { type: "image", mimeType: "image/png", data: btoa("\x89PNG") };
const audio = { type: "audio", mimeType: "audio/wav", data: btoa("RIFF") };
const resource = {
  type: "resource",
  resource: { uri: "test://note", mimeType: "text/plain", text: "a note" },
};

const answering = (...content) => ({ run: () => ({ content }) });
const notifying = (method, paramsOf) => ({
  async run({ sendNotification, _meta }) {
    for (const percent of [0, 50, 100]) {
      await sendNotification({ method, params: paramsOf(percent, _meta) });
      await sleep(50);
    }
    return { content: [text] };
  },
});

const tools = {
  test: {
    simple_text: answering(text),
    image_content: answering(image),
    audio_content: answering(audio),
    embedded_resource: answering(resource),
    multiple_content_types: answering(text, image, resource),
    reconnection: answering(text),
    error_handling: { run: () => ({ isError: true, content: [text] }) },
    tool_with_logging: notifying("notifications/message", (percent) => ({
      level: "info",
      data: `${percent}%`,
    })),
    tool_with_progress: notifying("notifications/progress", (progress, { progressToken }) => ({
      progressToken,
      progress,
      total: 100,
    })),
  },
  json: {
    schema_2020_12_tool: {
      ...answering(text),
      inputSchema: {
        $schema: "https://json-schema.org/draft/2020-12/schema",
        type: "object",
        $defs: {
          address: { $anchor: "addressDef", type: "object", properties: { city: { type: "string" } } },
        },
        properties: { address: { $ref: "#/$defs/address" } },
        allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
        ...JSON.parse('{ "if": { "required": ["phone"] }, "then": {}, "else": { "required": ["email"] } }'),
        additionalProperties: false,
      },
    },
  },
}[process.argv[2]];

const server = new Server(
  { name: "conformance", version: "1" },
  { capabilities: { tools: {}, logging: {} } },
);
server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: Object.entries(tools).map(([name, { inputSchema = { type: "object" } }]) => ({
    name,
    description: `The suite's ${name}.`,
    inputSchema,
  })),
}));
server.setRequestHandler(CallToolRequestSchema, ({ params }, extra) => tools[params.name].run(extra));
await server.connect(new StdioServerTransport());
