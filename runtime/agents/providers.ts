// The variables by which programs usually find each provider.
import type { ModelApi } from "../config/model-config.ts";
import { DEFAULT_PROVIDERS, type Provider } from "../models/providers.ts";

/** Its gateways take it as a bearer token. */
const ANTHROPIC_TOKEN = "ANTHROPIC_AUTH_TOKEN";

/** Of `keys`, the first that is set counts. */
export const USUAL_VARIABLES: Record<ModelApi, { keys: [string, ...string[]]; base_url: string }> = {
  anthropic: { keys: [DEFAULT_PROVIDERS.anthropic.secret, ANTHROPIC_TOKEN], base_url: "ANTHROPIC_BASE_URL" },
  openai: { keys: [DEFAULT_PROVIDERS.openai.secret, "CODEX_API_KEY"], base_url: "OPENAI_BASE_URL" },
  gemini: { keys: [DEFAULT_PROVIDERS.gemini.secret, "GOOGLE_API_KEY"], base_url: "GOOGLE_GEMINI_BASE_URL" },
};

/** What `providersIn` reads. Their values must not enter a jail. */
export const PROVIDER_VARIABLES = Object.values(USUAL_VARIABLES).flatMap((it) => [...it.keys, it.base_url]);

/** The providers for which the operator's environment has a key. Each is named after its API. */
export function providersIn(env: Record<string, string | undefined>): Provider[] {
  const valueIn = (name: string): string => env[name]?.trim() ?? "";
  return (Object.keys(USUAL_VARIABLES) as ModelApi[]).flatMap((api) => {
    const { keys, base_url } = USUAL_VARIABLES[api];
    const variable = keys.find(valueIn);
    if (!variable) return [];
    const url = valueIn(base_url) || DEFAULT_PROVIDERS[api].url;
    return { name: api, api, url, key: valueIn(variable), bearer: variable === ANTHROPIC_TOKEN };
  });
}
