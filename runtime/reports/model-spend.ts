import { toUsd } from "../base/money.ts";
import type { ModelSpend } from "../protocol/costs.ts";
import type { ModelTotals } from "../store/tables/model-usage.ts";

export function modelSpendOf({
  model,
  requests,
  unmetered,
  micros,
  total: _,
  ...tokens
}: ModelTotals): ModelSpend {
  return { model, requests, unmetered, tokens, spent: toUsd(micros) };
}
