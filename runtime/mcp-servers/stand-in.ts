import type { ServerConfig } from "../config/mcp-server-config.ts";
import type { LoadedTool } from "../tools/tool.ts";
import { toolOf } from "./definitions.ts";

/** The tool that is listed for a server whose own are not known before a login. A call to it only tries to connect. */
export function standInFor(
  server: string,
  config: ServerConfig,
  project: string | undefined,
  need: string,
): LoadedTool {
  const name = "needs_login";
  const description = `The server ${server} has no tools yet: ${need}. Its tools then appear. Tell the user, and go on without it.`;
  const definition = JSON.stringify({ name, description, inputSchema: { type: "object" } });
  const pin = { server, name, accepted: definition, offered: definition };
  return {
    ...toolOf({ ...config, defaults: { effect: "read" }, tools: {} }, project, pin),
    standsInFor: server,
  };
}
