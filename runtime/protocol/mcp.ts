import { z } from "zod";
import { name } from "../base/validation.ts";
import { operator } from "./method.ts";
import * as shape from "./shapes.ts";

export const MCP_METHODS = {
  "mcp.list": operator(
    "The upstream MCP servers, and each suspended tool as it was accepted and as it is offered now.",
    {},
    z.object({
      servers: z.array(shape.mcpServer),
      suspended: z.array(z.object({ tool: z.string(), accepted: z.unknown(), offered: z.unknown() })),
    }),
  ),
  "mcp.try": operator(
    "Starts a server once, counts its tools, and keeps nothing. `server` is as an entry of `mcp_servers`.",
    { name, server: z.record(z.string(), z.unknown()) },
    shape.mcpTrial,
  ),
  "mcp.login": operator(
    "Begins a login to a remote server. A browser has to open `address`, and ends at `redirect_uri`, which has this `port` unless the config sets one. Without `browser`, the login is done.",
    { name, port: z.int().min(1).max(65_535) },
    z.object({
      browser: z.object({ address: z.string(), redirect_uri: z.string() }).optional(),
      server: shape.mcpServer,
    }),
  ),
  "mcp.finish_login": operator(
    "Ends that login with the address at which the browser has ended, and lists the server's tools.",
    { name, address: z.string() },
    shape.mcpServer,
  ),
  "mcp.logout": operator(
    "Erases the login to a remote server.",
    { name },
    z.object({ removed: z.boolean() }),
  ),
  "mcp.accept": operator(
    "Accepts a suspended tool as it is offered now or, given a server's name, all of its tools.",
    { name },
    z.object({ accepted: z.array(z.string()) }),
  ),
};
