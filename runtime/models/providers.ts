// Where a session's requests to a provider go, and with which key.

import { assertMaySend } from "../../sandbox/net/keyring.ts";
import { messageOf, quote } from "../base/errors.ts";
import { isHttpUrl } from "../base/validation.ts";
import type { Config } from "../config/config.ts";
import type { ModelApi, ProviderConfig } from "../config/model-config.ts";
import type { SecretTable } from "../store/tables/secrets.ts";
import { badRequest, ModelError } from "./model-error.ts";

export interface Provider {
  name: string;
  api: ModelApi;
  url: string;
  /** Empty for a provider that takes none. */
  key: string;
  /** Sends the key as a bearer token, whatever the API, as some gateways ask. */
  bearer?: boolean | undefined;
}

export const DEFAULT_PROVIDERS = {
  anthropic: { api: "anthropic", url: "https://api.anthropic.com", secret: "ANTHROPIC_API_KEY" },
  openai: { api: "openai", url: "https://api.openai.com/v1", secret: "OPENAI_API_KEY" },
  gemini: { api: "gemini", url: "https://generativelanguage.googleapis.com", secret: "GEMINI_API_KEY" },
} satisfies Record<ModelApi, ProviderConfig>;

const isAtDefault = ({ api, url }: Provider): boolean =>
  URL.parse(url)?.origin === new URL(DEFAULT_PROVIDERS[api].url).origin;

export class Providers {
  readonly #config: Config;
  readonly #secrets: SecretTable;
  /** Oldest first. */
  readonly #loans = new Set<{ session: string; providers: Provider[] }>();

  constructor(config: Config, secrets: SecretTable) {
    this.#config = config;
    this.#secrets = secrets;
  }

  get #known(): Map<string, ProviderConfig> {
    return new Map(Object.entries({ ...DEFAULT_PROVIDERS, ...this.#config.models }));
  }

  lend(session: string, providers: Provider[]): Disposable {
    const loan = { session, providers };
    this.#loans.add(loan);
    return { [Symbol.dispose]: () => this.#loans.delete(loan) };
  }

  /** Those that the session can use. */
  allOf(session: string): Provider[] {
    return this.#namesFor(session)
      .map((name) => this.find(session, name))
      .filter((found): found is Provider => !(found instanceof ModelError));
  }

  apiOf(session: string | undefined, name: string): ModelApi | undefined {
    return (this.#known.get(name) ?? this.#lentTo(session).get(name))?.api;
  }

  /** An entry of the config comes first, then a lent key, and then the secret of a default provider. */
  find(session: string, name: string, mayBorrow = true): Provider | ModelError {
    const lent = mayBorrow ? this.#lentTo(session).get(name) : undefined;
    if (lent && !isHttpUrl(lent.url))
      return badRequest(`The base URL that was given for ${name} is not an http or https URL.`);
    if (lent && !Object.hasOwn(this.#config.models, name)) return lent;
    const entry = this.#known.get(name);
    if (!entry) {
      const message = `There is no provider ${quote(name)}. There are ${this.#namesFor(session).join(", ")}; add others under \`models\` in config.yaml.`;
      return new ModelError(404, "unknown_provider", message);
    }
    const own = this.#withSecret(name, entry);
    if (!(own instanceof ModelError) || lent?.api !== entry.api) return own;
    // A key that came without an address of its own goes where the config says.
    return isAtDefault(lent) ? { ...lent, url: entry.url } : lent;
  }

  #withSecret(name: string, { api, url, secret: secretName }: ProviderConfig): Provider | ModelError {
    if (secretName === undefined) return { name, api, url, key: "" };
    const address = new URL(url);
    const missing = (why: string): ModelError => {
      const remedy = `toolward secret set ${secretName} --host ${address.host}`;
      return new ModelError(403, "no_key", `${name} has no key: ${why}. The operator can run: ${remedy}`);
    };
    const secret = this.#secrets.all().find((it) => it.name === secretName);
    if (!secret) return missing(`there is no secret ${secretName}`);
    try {
      assertMaySend(secret, address);
    } catch (error) {
      return missing(messageOf(error));
    }
    return { name, api, url, key: secret.value };
  }

  #lentTo(session: string | undefined): Map<string, Provider> {
    const lent = [...this.#loans].flatMap((loan) => (loan.session === session ? loan.providers : []));
    return new Map(lent.map((provider) => [provider.name, provider]));
  }

  #namesFor(session: string): string[] {
    return [...new Set([...this.#known.keys(), ...this.#lentTo(session).keys()])];
  }
}
