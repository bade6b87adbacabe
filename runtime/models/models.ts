import { EventEmitter } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { ModelApi } from "../config/model-config.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import type { Addressed, Forwarder, ForwarderParts } from "./forwarder.ts";
import { modelTool } from "./model-tool.ts";
import { type Provider, Providers } from "./providers.ts";

/** The model proxy. It emits `capSpent` when it has refused a plan's request because the money is spent, and not merely held. */
export class Models extends EventEmitter<{ capSpent: [plan: string] }> {
  readonly #providers: Providers;
  readonly #parts: ForwarderParts;
  #forwarder: Promise<Forwarder> | undefined;

  constructor(parts: ForwarderParts, tools: ToolRegistry) {
    super();
    this.setMaxListeners(0);
    this.#providers = new Providers(parts.config, parts.store.secrets);
    this.#parts = parts;
    tools.addUnlisted("model", (name) => (/^model\.[\w-]+$/.test(name) ? modelTool(name) : undefined));
  }

  /** Lets a session use these keys until the result is disposed of. They stay in memory. */
  lend(session: string, providers: Provider[]): Disposable {
    return this.#providers.lend(session, providers);
  }

  /** The providers that the session can use. */
  providersOf(session: string): Pick<Provider, "name" | "api">[] {
    return this.#providers.allOf(session).map(({ name, api }) => ({ name, api }));
  }

  apiOf(session: string | undefined, name: string): ModelApi | undefined {
    return this.#providers.apiOf(session, name);
  }

  /** See `Forwarder.forward`. */
  async forward(addressed: Addressed, request: IncomingMessage, response: ServerResponse): Promise<void> {
    // The table of prices is large, so it is loaded at first use.
    this.#forwarder ??= import("./forwarder.ts").then(
      ({ Forwarder }) => new Forwarder(this.#parts, this.#providers, (plan) => this.emit("capSpent", plan)),
    );
    await (await this.#forwarder).forward(addressed, request, response);
  }
}
