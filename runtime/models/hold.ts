// What to hold for a request, and how long a reply that pays for. Pure.
import type { Micros } from "../base/money.ts";
import type { Hold, Wallet } from "../gate/wallet.ts";

export interface Estimate {
  input: Micros;
  /** An allowance for input that the body does not show. It is held as far as there is money. */
  unseen: Micros;
  /** For one more token in the output limit. */
  micros_per_token: number;
  /** The request's own limit, or else the longest reply of the model. */
  most_tokens: number;
  least_tokens: number;
}

export interface ModelHold extends Hold {
  output_tokens: number;
  /** Not even the shortest reply could be paid for, were every other hold to end. */
  isSpent?: boolean;
}

/** Few replies are longer. A request that could have this many waits, and is not cut shorter. */
const AMPLE_TOKENS = 16_384;
/** A limit that must be lowered takes half of the money, down to this. So one broken stream does not cost all that is left. */
const HALVED_TO_TOKENS = 32_768;

function payableWith(money: Micros, estimate: Estimate): ModelHold | undefined {
  const { input, unseen, micros_per_token, most_tokens, least_tokens } = estimate;
  const costOf = (tokens: number): Micros => Math.ceil(tokens * micros_per_token);
  if (input + costOf(least_tokens) > money) return undefined;
  const spare = money - input - costOf(Math.min(most_tokens, AMPLE_TOKENS));
  const fixed = input + Math.max(0, Math.min(unseen, spare));
  if (fixed + costOf(most_tokens) <= money)
    return { micros: fixed + costOf(most_tokens), output_tokens: most_tokens };
  const payable = Math.max(least_tokens, Math.floor((money - fixed) / micros_per_token));
  const output_tokens = Math.min(payable, Math.max(HALVED_TO_TOKENS, Math.floor(payable / 2)));
  return { micros: Math.min(money, fixed + costOf(output_tokens)), output_tokens };
}

export function holdFor(estimate: Estimate, { free, unspent }: Wallet): ModelHold {
  const atBest = payableWith(unspent, estimate);
  if (!atBest) {
    const { input, micros_per_token, least_tokens } = estimate;
    return {
      micros: input + Math.ceil(least_tokens * micros_per_token),
      output_tokens: least_tokens,
      isSpent: true,
    };
  }
  const now = payableWith(free, estimate);
  const isEnough = now && now.output_tokens >= Math.min(atBest.output_tokens, AMPLE_TOKENS);
  return isEnough ? now : { ...atBest, mustWait: true };
}
