import { z } from "zod";
import { usd } from "../base/validation.ts";
import { secretName } from "../protocol/network-grants.ts";

const modelApi = z.enum(["anthropic", "openai", "gemini"]);
export type ModelApi = z.output<typeof modelApi>;

const isBare = (url: string): boolean => {
  const { username, password, search, hash } = URL.parse(url) ?? {};
  return !username && !password && !search && !hash;
};

export const providerSchema = z.strictObject({
  api: modelApi.describe("The API that the provider speaks."),
  url: z
    .url({ protocol: /^https?$/, error: "must be an http or https URL" })
    .refine(isBare, "must not hold a user name, a password or a query")
    .describe("Its base URL, as its SDK takes it."),
  secret: z
    .string()
    .refine((text) => secretName.safeParse(text).success, "must be the name of a secret, and not the key")
    .optional()
    .describe("The name of the secret that holds its key. Without one, no key is sent."),
});

export type ProviderConfig = z.output<typeof providerSchema>;

export const priceSchema = z.strictObject({
  input: usd,
  output: usd,
  cache_read: usd.optional().describe("Default: the price of input."),
  cache_write: usd.optional().describe("Default: the price of input."),
  max_output_tokens: z.int().min(1).optional().describe("The longest reply that the model can give."),
});

export type PriceConfig = z.output<typeof priceSchema>;
