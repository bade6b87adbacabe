import { z } from "zod";
import { quote, RequestError } from "../base/errors.ts";
import { parseOrThrow } from "../base/validation.ts";
import { readPathsOf, serverName, serverSchema } from "../config/mcp-server-config.ts";
import { gatedName, isSuspended } from "../mcp-servers/definitions.ts";
import type { McpServers } from "../mcp-servers/mcp-servers.ts";
import type { Handlers } from "./caller.ts";

const suspendedIn = ({ servers }: McpServers) =>
  servers.flatMap(({ catalogue }) => catalogue.pins.filter(isSuspended).map((pin) => ({ catalogue, pin })));

export const mcpHandlers = {
  "mcp.list": async ({ mcpServers }) => {
    await mcpServers.discovered();
    const suspended = suspendedIn(mcpServers).map(({ pin }) => ({
      tool: gatedName(pin),
      accepted: JSON.parse(pin.accepted),
      offered: JSON.parse(pin.offered ?? "null"),
    }));
    return { servers: mcpServers.status(), suspended };
  },

  "mcp.try": ({ home, tryServer }, _, params) => {
    const { name, server } = parseOrThrow(z.object({ name: serverName, server: serverSchema }), params);
    return tryServer(name, { ...server, read_paths: readPathsOf(server, home) });
  },

  "mcp.accept": ({ store, mcpServers }, _, { name }) =>
    store.commit((tx) => {
      const chosen = suspendedIn(mcpServers).filter(
        ({ pin }) => pin.server === name || gatedName(pin) === name,
      );
      if (chosen.length === 0) throw new RequestError("not_found", `No tool of ${quote(name)} is suspended.`);
      for (const { catalogue, pin } of chosen) catalogue.accept(tx, pin);
      return { accepted: chosen.map(({ pin }) => gatedName(pin)) };
    }),
} satisfies Partial<Handlers>;
