// The variables by which programs usually find each provider. The command line imports this, so it stays light.
export type Api = "anthropic" | "openai" | "gemini";

interface UsualVariables {
  /** The first that is set is the key. */
  keys: [string, ...string[]];
  base_url: string;
  default_url: string;
}

export const USUAL_VARIABLES: Record<Api, UsualVariables> = {
  anthropic: {
    keys: ["ANTHROPIC_API_KEY"],
    base_url: "ANTHROPIC_BASE_URL",
    default_url: "https://api.anthropic.com",
  },
  openai: {
    keys: ["OPENAI_API_KEY", "CODEX_API_KEY"],
    base_url: "OPENAI_BASE_URL",
    default_url: "https://api.openai.com/v1",
  },
  gemini: {
    keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    base_url: "GOOGLE_GEMINI_BASE_URL",
    default_url: "https://generativelanguage.googleapis.com",
  },
};

const APIS = Object.keys(USUAL_VARIABLES) as Api[];

/** What `providersIn` reads. Their values must not enter a jail. */
export const PROVIDER_VARIABLES = Object.values(USUAL_VARIABLES).flatMap((it) => [...it.keys, it.base_url]);

/** The providers for which the operator's environment has a key. Each is named after its API. */
export function providersIn(
  env: Record<string, string | undefined>,
): { name: string; api: Api; url: string; key: string }[] {
  return APIS.flatMap((api) => {
    const { keys, base_url, default_url } = USUAL_VARIABLES[api];
    const key = keys.map((name) => env[name]?.trim()).find(Boolean);
    return key ? { name: api, api, url: env[base_url]?.trim() || default_url, key } : [];
  });
}
