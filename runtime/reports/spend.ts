import { toUsd } from "../base/money.ts";
import type { ModelSpend, OtherSpend } from "../protocol/costs.ts";
import type { ModelTotals } from "../store/tables/model-usage.ts";
import type { SpendTotals } from "../store/tables/spend.ts";

export function modelSpendOf({ model, requests, unmetered, micros, ...sums }: ModelTotals): ModelSpend {
  const { input, output, cache_read, cache_write } = sums;
  return {
    model,
    requests,
    unmetered,
    tokens: { input, output, cache_read, cache_write },
    spent: toUsd(micros),
  };
}

export const modelsAsGroups = (models: ModelTotals[]): SpendTotals[] =>
  models.map((row) => ({ ...row, key: row.model, charges: row.requests }));

/** What the groups that were cut from this list add up to. */
export function otherSpendOf(listed: SpendTotals[]): OtherSpend {
  const [all] = listed;
  if (!all || all.entries === listed.length) return undefined;
  return {
    entries: all.entries - listed.length,
    charges: listed.reduce((left, { charges }) => left - charges, all.all_charges),
    spent: toUsd(listed.reduce((left, { micros }) => left - micros, all.total)),
  };
}
