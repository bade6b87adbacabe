import { EventEmitter } from "node:events";
import type { Config } from "../config/config.ts";
import type { ModelApi } from "../config/model-config.ts";
import type { Store } from "../store/store.ts";
import { type Provider, Providers } from "./providers.ts";

export interface ModelsParts {
  config: Config;
  store: Store;
}

/** The model proxy. It emits `capSpent` when it has refused a plan's request because the money is spent, and not merely held. */
export class Models extends EventEmitter<{ capSpent: [plan: string] }> {
  readonly #providers: Providers;

  constructor({ config, store }: ModelsParts) {
    super();
    this.setMaxListeners(0);
    this.#providers = new Providers(config.models, store.secrets);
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
}
