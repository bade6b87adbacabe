// Google takes each field in camelCase and in snake_case.
import type { JsonObject } from "../../base/json.ts";
import { badRequest } from "../model-error.ts";
import { countIn, type Dialect, objectOf, objectsIn, setCount } from "./dialect.ts";

const LIMIT_FIELDS: [string, string] = ["maxOutputTokens", "max_output_tokens"];
const CLIENT_TOOLS = /^(function_?declarations|computer_?use)$/i;

const configField = (body: JsonObject): string =>
  body.generation_config ? "generation_config" : "generationConfig";

export const GENERATE_CONTENT: Dialect = {
  name: "generate_content",
  extractor: { provider: "google", flavor: "default", root: "usageMetadata" },

  read(body, path) {
    if (body.generation_config && body.generationConfig)
      throw badRequest("Give generationConfig or generation_config, and not both.");
    const config = objectOf(body[configField(body)]);
    return {
      model: /([^/]+):\w+$/.exec(path)?.[1],
      stream: path.endsWith(":streamGenerateContent"),
      limit: countIn(config, ...LIMIT_FIELDS) || undefined,
      replies: countIn(config, "candidateCount", "candidate_count") || 1,
      providerTools: objectsIn(body.tools)
        .flatMap((tool) => Object.keys(tool))
        .filter((name) => !CLIENT_TOOLS.test(name)),
      hasStoredInput: Boolean(body.cachedContent || body.cached_content),
    };
  },

  setLimit(body, tokens) {
    const config = objectOf(body[configField(body)]);
    setCount(config, LIMIT_FIELDS, tokens);
    body[configField(body)] = config;
  },

  observe(report, { error, modelVersion, usageMetadata, candidates, promptFeedback }) {
    if (error) report.hasError = true;
    else report.hasBegun = true;
    if (typeof modelVersion === "string") report.model ??= modelVersion;
    const usage = objectOf(usageMetadata);
    if (typeof usage.promptTokenCount === "number") report.usage = usage;
    // An earlier count leaves this output out.
    else if (objectsIn(candidates).length > 0) report.usage = undefined;
    if (objectOf(promptFeedback).blockReason) report.isFinished = true;
    for (const { finishReason, groundingMetadata } of objectsIn(candidates)) {
      if (finishReason && --report.openReplies <= 0) report.isFinished = true;
      const queries = objectOf(groundingMetadata).webSearchQueries;
      if (!Array.isArray(queries) || queries.length === 0) continue;
      // Until Gemini 3 the fee was for the prompt, however many searches it led to.
      report.searches = { web_searches: /^gemini-[12]\./.test(`${report.model}`) ? 1 : queries.length };
    }
  },
};
