import { join } from "node:path";
import { answerTo } from "./raw-mcp-server.mjs";

/** The config of raw-mcp-server.mjs over pipes. */
export const RAW_SERVER = {
  command: "node",
  args: [join(import.meta.dirname, "raw-mcp-server.mjs")],
  read_paths: [import.meta.dirname],
};

export const sendJson = (response, json) => response.setHeader("content-type", "application/json").end(json);

/** The same server as a route of `startServer`. `sendResult(response, json, input)` answers each call. */
export const rawRoute =
  (sendResult) =>
  ({ method, body }, response) => {
    if (method !== "POST") return response.writeHead(405).end();
    const request = JSON.parse(body);
    if (request.id === undefined) return response.writeHead(202).end();
    const send = request.method === "tools/call" ? sendResult : sendJson;
    send(response, answerTo(request), request.params?.arguments);
  };
