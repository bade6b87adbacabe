import type { Store } from "../store/store.ts";
import { ServerLogin } from "./server-login.ts";
import { bindingOf, type LoginSettings } from "./settings.ts";
import { StoredLogin } from "./stored-login.ts";

/** The logins to remote MCP servers. */
export class McpLogins {
  readonly #store: Store;
  /** They outlast a change of the config, during which a server's old and new connections use one login. */
  readonly #stored = new Map<string, StoredLogin>();

  constructor(store: Store) {
    this.#store = store;
  }

  open(settings: LoginSettings): ServerLogin {
    const binding = bindingOf(settings);
    const key = `${settings.server} ${binding}`;
    const stored = this.#stored.get(key) ?? new StoredLogin(this.#store, settings.server, binding);
    this.#stored.set(key, stored);
    return new ServerLogin(settings, stored);
  }

  /** Whether there was a login. The server need not be in the config any more. */
  remove(server: string): Promise<boolean> {
    return this.#store.commit((tx) => {
      if (!tx.mcpLogins.has(server)) return false;
      tx.mcpLogins.remove(server);
      tx.audit.append("mcp.logged_out", {}, { context: { server } });
      return true;
    });
  }

  /** Waits for renewals, whose tokens would otherwise be lost. */
  async close(): Promise<void> {
    await Promise.all(this.#stored.values().map((login) => login.settled()));
  }
}
