import type { Ask } from "./apis/dialect.ts";
import type { Estimate } from "./hold.ts";
import type { InputSize } from "./input-size.ts";
import type { Rates } from "./prices.ts";

/** OpenAI refuses a lower limit. */
const LEAST_TOKENS = 16;
/** No model has a longer reply. It keeps a hold within reason. */
const MOST_TOKENS = 1_000_000;
/** The allowance for stored input, attachments and the provider's own tools. */
const UNSEEN_TOKENS = 100_000;
const UNSEEN_SEARCHES = 10;

/** What a request can cost. Undefined for a model without a price. */
export function estimateOf(
  ask: Ask,
  size: InputSize,
  ratesAt: (input: InputSize) => Rates | undefined,
): Estimate | undefined {
  const hasTools = ask.providerTools.length > 0;
  const unseen_tokens = ask.hasStoredInput || size.hasAttachments || hasTools ? UNSEEN_TOKENS : 0;
  const rates = ratesAt({ ...size, tokens: size.tokens + unseen_tokens });
  if (!rates) return undefined;
  const most_tokens = Math.min(ask.limit ?? rates.longest_reply, MOST_TOKENS);
  return {
    input: Math.ceil(size.tokens * rates.input),
    unseen: Math.ceil(unseen_tokens * rates.input + (hasTools ? UNSEEN_SEARCHES * rates.search : 0)),
    micros_per_token: rates.output * ask.replies,
    most_tokens,
    least_tokens: Math.min(most_tokens, ask.leastLimit ?? LEAST_TOKENS),
  };
}
