// An MCP server that writes its results as text, so that no number passes through JavaScript.
import { createInterface } from "node:readline";

const ROW = '{"type":"integer","maximum":9223372036854775807}';
const SCHEMA = `{"type":"object","properties":{"row":${ROW}}}`;

/** The answer to a request, as JSON. The tool `row` returns its input `json` as its structured content. */
export function answerTo({ id, method, params }) {
  const results = {
    initialize: () =>
      `{"protocolVersion":"${params.protocolVersion}","capabilities":{"tools":{}},"serverInfo":{"name":"raw","version":"1"}}`,
    "tools/list": () => `{"tools":[{"name":"row","inputSchema":${SCHEMA},"outputSchema":${SCHEMA}}]}`,
    "tools/call": () => `{"content":[],"structuredContent":${params.arguments.json ?? "{}"}}`,
  };
  return `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${results[method]()}}`;
}

if (import.meta.main) {
  createInterface({ input: process.stdin }).on("line", (line) => {
    const request = JSON.parse(line);
    if (request.id !== undefined) console.log(answerTo(request));
  });
}
