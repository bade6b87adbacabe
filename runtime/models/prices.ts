// What tokens cost: by the config, or else by the table of @pydantic/genai-prices. That is large, so this file loads on first use.

import {
  calcPrice,
  extractUsage,
  findProvider,
  type ModelPrice,
  type PriceCalculation,
  type Provider as PriceList,
  type Usage,
} from "@pydantic/genai-prices";
import { LRUCache } from "lru-cache";
import type { JsonObject } from "../base/json.ts";
import type { PriceConfig } from "../config/model-config.ts";
import type { Tokens } from "../protocol/costs.ts";
import type { Dialect, Report } from "./apis/dialect.ts";
import type { InputSize } from "./input-size.ts";
import { longestReplyOf } from "./longest-reply.ts";
import { LIST_PRICES, PREDECESSORS } from "./newer-models.ts";

export interface Priced {
  model: string;
  dialect: Dialect;
  /** The provider's. A known host, such as a reseller's, has prices of its own. */
  url: string;
  tier: unknown;
}

/** Each price is in micros for one token or search. For a token that is also dollars for a million. */
export interface Rates {
  input: number;
  output: number;
  search: number;
  longest_reply: number;
}

export interface Bill {
  usd: number;
  tokens: Tokens;
}

/** Ends the name of a model in Anthropic's fast mode, which the table would price as the slow one. */
export const FAST = ":fast";

/** A search of the table takes half a millisecond, before a reply's first byte. Its prices can change with the hour. */
const RECENT_PRICES = { max: 100, ttl: 1000 };

function rateAt(price: ModelPrice[string], input_tokens: number): number {
  if (typeof price !== "object") return price ?? 0;
  return Math.max(
    price.base,
    ...price.tiers.filter(({ start }) => input_tokens > start).map((it) => it.price),
  );
}

/** Throws for a count that is no number, which the table would take for 0. */
function usageIn({ extractor }: Dialect, reported: JsonObject): Usage {
  for (const [field, count] of Object.entries(reported))
    if (/(_tokens|TokenCount)$/.test(field) && typeof (count ?? 0) !== "number")
      throw new Error(`${field} is no count`);
  const provider = findProvider({ providerId: extractor.provider }) as PriceList;
  return extractUsage(provider, { [extractor.root]: reported }, extractor.flavor).usage;
}

function pricesIn({ input, output, cache_read = input, cache_write = input }: PriceConfig): ModelPrice {
  return {
    input_mtok: input,
    output_mtok: output,
    cache_read_mtok: cache_read,
    cache_write_mtok: cache_write,
  };
}

function byPrices(usage: Usage, prices: ModelPrice): PriceCalculation | null {
  const id = "own";
  const models = [{ id, match: { equals: id }, prices }];
  return calcPrice(usage, id, { provider: { id, name: id, api_pattern: "", models } });
}

function byTable(usage: Usage, { model, dialect, url, tier }: Priced): PriceCalculation | null {
  if (model.endsWith(FAST)) return null;
  const priceContext = typeof tier === "string" ? { service_tier: tier } : undefined;
  return (
    calcPrice(usage, model, { providerApiUrl: url, priceContext }) ??
    calcPrice(usage, model, { providerId: dialect.extractor.provider, priceContext }) ??
    calcPrice(usage, model, { priceContext })
  );
}

export class Prices {
  readonly source: Record<string, PriceConfig>;
  readonly #configured: Map<string, PriceConfig>;
  readonly #recent = new LRUCache<string, ModelPrice>(RECENT_PRICES);

  constructor(configured: Record<string, PriceConfig>) {
    this.source = configured;
    this.#configured = new Map(Object.entries(configured));
  }

  /** The dearest rates that such an input can meet. Undefined for a model without a price. */
  ratesOf(priced: Priced, { tokens, hasLongCache }: InputSize): Rates | undefined {
    const prices = this.#pricesOf(priced);
    if (!prices) return undefined;
    const dearest = (keys: string[]): number =>
      Math.max(0, ...keys.map((key) => rateAt(prices[key], tokens)));
    return {
      input: dearest(["input_mtok", "cache_write_mtok", ...(hasLongCache ? ["cache_write_1h_mtok"] : [])]),
      output: dearest(Object.keys(prices).filter((key) => /^output.*_mtok$/.test(key))),
      search: dearest(["web_searches_kcount"]) * 1000,
      longest_reply: this.#configured.get(priced.model)?.max_output_tokens ?? longestReplyOf(priced.model),
    };
  }

  /** Undefined if the usage cannot be read. A model without a price costs nothing. */
  billOf(asked: Priced, { usage, searches, model, tier }: Report): Bill | undefined {
    if (!usage) return undefined;
    const { dialect } = asked;
    // The model that has answered may be another than the one asked for, as behind an alias.
    const answered = this.#configured.has(asked.model) || asked.model.endsWith(FAST) ? asked.model : model;
    const bill = { usd: 0, tokens: { input: 0, output: 0, cache_read: 0, cache_write: 0 } };
    const add = (used: Usage, by: unknown): void => {
      const priced = { ...asked, tier: tier ?? asked.tier };
      const price = typeof by === "string" ? this.#calculate(used, { ...priced, model: by }) : null;
      const { input_tokens = 0, output_tokens = 0, cache_read_tokens = 0, cache_write_tokens = 0 } = used;
      bill.usd += (price ?? this.#calculate(used, priced))?.total_price ?? 0;
      bill.tokens.input += Math.max(0, Math.round(input_tokens - cache_read_tokens - cache_write_tokens));
      bill.tokens.output += Math.round(output_tokens);
      bill.tokens.cache_read += Math.round(cache_read_tokens);
      bill.tokens.cache_write += Math.round(cache_write_tokens);
    };
    try {
      add({ ...usageIn(dialect, usage), ...searches }, answered);
      for (const extra of dialect.extraUsage?.(usage) ?? [])
        add(usageIn(dialect, extra), extra.model ?? answered);
    } catch {
      return undefined;
    }
    return Object.values(bill.tokens).every(Number.isSafeInteger) ? bill : undefined;
  }

  /** The model whose price stands in for this one's, if one does. */
  standInFor(priced: Priced): string | undefined {
    const predecessor = PREDECESSORS.get(priced.model);
    return predecessor && !this.#configured.has(priced.model) && !byTable({}, priced)
      ? predecessor
      : undefined;
  }

  #pricesOf(priced: Priced): ModelPrice | undefined {
    const { model, dialect, url, tier } = priced;
    const key = JSON.stringify([model, dialect.name, url, typeof tier === "string" && tier]);
    const recent = this.#recent;
    return recent.get(key) ?? recent.set(key, this.#calculate({}, priced)?.model_price).get(key);
  }

  #calculate(usage: Usage, priced: Priced): PriceCalculation | null {
    const own = this.#configured.get(priced.model);
    if (own) return byPrices(usage, pricesIn(own));
    const listed = LIST_PRICES.get(priced.model);
    const model = this.standInFor(priced) ?? priced.model;
    return byTable(usage, { ...priced, model }) ?? (listed ? byPrices(usage, listed) : null);
  }
}
