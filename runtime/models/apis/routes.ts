// The routes that pass. Any other might cost money that nothing meters.
import { quote } from "../../base/errors.ts";
import type { ModelApi } from "../../config/model-config.ts";
import { ModelError } from "../model-error.ts";
import { MESSAGES } from "./anthropic.ts";
import type { Dialect } from "./dialect.ts";
import { GENERATE_CONTENT } from "./gemini.ts";
import { CHAT, RESPONSES } from "./openai.ts";

export const VERSION = /^\/v\d\w*(?=\/)/;

/** No name can be `..`, or hold an escape, so the provider reads a path as it is read here. */
const LISTS = /^GET \/models(\/\w[\w.-]*)?$/;

const ROUTES: Record<ModelApi, [RegExp, Dialect | "free"][]> = {
  anthropic: [
    [/^POST \/messages$/, MESSAGES],
    [/^POST \/messages\/count_tokens$/, "free"],
    [LISTS, "free"],
  ],
  openai: [
    [/^POST \/chat\/completions$/, CHAT],
    [/^POST \/responses$/, RESPONSES],
    [/^POST \/responses\/input_tokens$/, "free"],
    [LISTS, "free"],
  ],
  gemini: [
    [/^POST \/models\/\w[\w.-]*:(generateContent|streamGenerateContent)$/, GENERATE_CONTENT],
    [/^POST \/models\/\w[\w.-]*:countTokens$/, "free"],
    [LISTS, "free"],
  ],
};

export function routeOf(api: ModelApi, method: string, path: string): Dialect | "free" {
  const asked = `${method} ${path.replace(VERSION, "")}`;
  const found = ROUTES[api].find(([pattern]) => pattern.test(asked));
  if (found) return found[1];
  const message = `${quote(`${method} ${path}`)} is refused, since its cost cannot be metered. Only replies of models, counts of tokens and lists of models pass.`;
  throw new ModelError(403, "route_refused", message);
}
