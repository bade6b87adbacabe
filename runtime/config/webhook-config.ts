import { z } from "zod";

const hasNoLogin = (url: string): boolean => !URL.parse(url)?.username && !URL.parse(url)?.password;

export const webhookSchema = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, error: "must be an http or https URL" })
    .refine(hasNoLogin, "must not hold a user name or password"),
  secret: z.string().min(16).optional().describe("Signs each request with HMAC-SHA256."),
  attempts: z.int().min(1).max(1000).default(12).describe("Tries of one request before it is given up."),
});

export type WebhookConfig = z.output<typeof webhookSchema>;
