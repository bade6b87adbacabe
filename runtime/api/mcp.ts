import { quote, RequestError } from "../base/errors.ts";
import { gatedName, isSuspended } from "../mcp-servers/definitions.ts";
import type { Core } from "../open.ts";
import type { Handlers } from "./caller.ts";

const suspendedIn = ({ upstreams }: Core) =>
  upstreams.servers.flatMap(({ catalogue }) =>
    catalogue.pins.filter(isSuspended).map((pin) => ({ catalogue, pin })),
  );

export const mcpHandlers = {
  "mcp.list": async (core) => {
    await core.upstreams.discovered();
    const suspended = suspendedIn(core).map(({ pin }) => ({
      tool: gatedName(pin),
      accepted: JSON.parse(pin.accepted),
      offered: JSON.parse(pin.offered ?? "null"),
    }));
    return { servers: core.upstreams.status(), suspended };
  },

  "mcp.accept": (core, _, { name }) =>
    core.store.commit(() => {
      const chosen = suspendedIn(core).filter(({ pin }) => pin.server === name || gatedName(pin) === name);
      if (chosen.length === 0) throw new RequestError("not_found", `No tool of ${quote(name)} is suspended.`);
      for (const { catalogue, pin } of chosen) catalogue.accept(pin);
      return { accepted: chosen.map(({ pin }) => gatedName(pin)) };
    }),
} satisfies Partial<Handlers>;
