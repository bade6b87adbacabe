import { messageOf, quote, RequestError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import type { ServerLogin } from "../mcp-logins/server-login.ts";
import type { GatedServer } from "../mcp-servers/gated-server.ts";
import type { Handlers } from "./caller.ts";
import type { Services } from "./services.ts";

async function loginOf({ mcpServers, remotes }: Services, name: string): Promise<[GatedServer, ServerLogin]> {
  // The server's first answer says where to log in, and what to ask for.
  await mcpServers.discovered(name);
  const server = mcpServers.servers.find((it) => it.name === name);
  const names = mcpServers.servers.map((it) => it.name);
  if (!server)
    throw new RequestError("not_found", `There is no MCP server ${quote(name)}.${didYouMean(name, names)}`);
  try {
    if (!server.config.url) throw new Error("it is a program. Give it its key in `env`");
    const { login } = remotes.of(name, server.config);
    if (!login) throw new Error("the config gives it an Authorization header. Remove that first");
    return [server, login];
  } catch (error) {
    throw new RequestError("conflict", `There is no login to ${name}: ${messageOf(error)}.`);
  }
}

export const mcpLoginHandlers = {
  "mcp.login": async (services, _, { name, port }) => {
    const [server, login] = await loginOf(services, name);
    const browser = await login.begin(port);
    if (!browser) await server.reconnect();
    return { browser, server: server.status() };
  },

  "mcp.finish_login": async (services, _, { name, address }) => {
    const [server, login] = await loginOf(services, name);
    await login.finish(address);
    await server.reconnect();
    return server.status();
  },

  "mcp.logout": async ({ mcpLogins, mcpServers }, _, { name }) => {
    const removed = await mcpLogins.remove(name);
    if (removed) await mcpServers.servers.find((it) => it.name === name)?.reconnect();
    return { removed };
  },
} satisfies Partial<Handlers>;
