// Models that Claude Code and Codex offer, and the table of prices does not have yet. The table wins once it has them.
import type { ModelPrice } from "@pydantic/genai-prices";

const claude = (input: number, output: number, cache_read: number): ModelPrice => ({
  input_mtok: input,
  output_mtok: output,
  cache_read_mtok: cache_read,
  cache_write_mtok: input * 1.25,
  cache_write_1h_mtok: input * 2,
  web_searches_kcount: 10,
});

/** The list prices by which Claude Code 2.1.358 reckons its own costs. */
export const LIST_PRICES = new Map([
  ["claude-opus-5-6", claude(4, 20, 0.2)],
  ["claude-sonnet-5-6", claude(2, 10, 0.1)],
  ["claude-fable-5-2", claude(8, 40, 0.2)],
]);

/** No price is known for these, so each is taken to cost what its predecessor does. The plan is warned of that. */
export const PREDECESSORS = new Map([
  ["gpt-6.3-astra", "gpt-6-astra"],
  ["gpt-6.2-astra", "gpt-6-astra"],
  ["gpt-6.2-sol", "gpt-6.1-sol"],
  ["gpt-6.1-terra", "gpt-5.6-terra"],
]);
