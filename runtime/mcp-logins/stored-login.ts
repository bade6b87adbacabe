import type { Store } from "../store/store.ts";
import type { McpLogin, Tokens } from "../store/tables/mcp-logins.ts";
import type { LoginSettings } from "./settings.ts";

/** A server may still echo the token with which a session began. */
const EARLIER_TOKENS = 4;

/** One login in the store. All who use it share this object, so it is renewed once however many ask. */
export class StoredLogin {
  readonly #store: Store;
  readonly #server: string;
  readonly #binding: string;
  #renewal: Promise<void> | undefined;
  /** Tokens whose commit has failed. The refresh token that they replace may be spent, so they are not asked for again. */
  #unsaved: { replaced: string; tokens: Tokens | undefined } | undefined;
  #earlier: string[] = [];

  constructor(store: Store, server: string, binding: string) {
    this.#store = store;
    this.#server = server;
    this.#binding = binding;
  }

  /** As it is on disk, so no token is used before it is there. */
  get value(): McpLogin | undefined {
    return this.#store.mcpLogins.get(this.#server, this.#binding);
  }

  get secrets(): string[] {
    const { tokens, registered_client } = this.value ?? {};
    const current = [tokens?.access_token, tokens?.refresh_token, registered_client?.client_secret];
    return [...this.#earlier, ...current.filter((it) => it !== undefined)];
  }

  /** Resolves when no renewal is under way. */
  async settled(): Promise<void> {
    await this.#renewal?.catch(() => {});
  }

  save(login: McpLogin): Promise<void> {
    return this.#store.commit((tx) => {
      this.#put(login);
      const context = { server: this.#server, issuer: new URL(login.authorization_server).origin };
      tx.audit.append("mcp.logged_in", {}, { context });
    });
  }

  /** No caller can abort it: the answer may hold the only refresh token that still works. */
  renew(settings: LoginSettings): Promise<void> {
    this.#renewal ??= this.#renew(settings).finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  async #renew(settings: LoginSettings): Promise<void> {
    const login = this.value;
    if (!login?.tokens) return;
    const replaced = login.tokens.access_token;
    if (this.#unsaved?.replaced !== replaced) {
      const { renewTokens } = await import("./renewal.ts");
      this.#unsaved = { replaced, tokens: await renewTokens(login, settings) };
    }
    const { tokens } = this.#unsaved;
    await this.#store.commit(() => {
      // The user may have logged out, or in again, meanwhile.
      if (this.value?.tokens?.access_token === replaced) this.#put({ ...login, tokens });
    });
    this.#unsaved = undefined;
  }

  #put(login: McpLogin): void {
    const replaced = this.value?.tokens?.access_token;
    if (replaced) this.#earlier = [replaced, ...this.#earlier].slice(0, EARLIER_TOKENS);
    this.#store.mcpLogins.put(this.#server, this.#binding, login);
  }
}
