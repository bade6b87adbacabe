// The methods that record and report spend.
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { name, usd } from "../base/validation.ts";
import { anyone, limit } from "./method.ts";
import * as shape from "./shapes.ts";

const number = z.number();

/** `input` is only what was neither read from a cache nor written to one. `output` includes reasoning. */
const tokens = z.object({ input: number, output: number, cache_read: number, cache_write: number });

/** `unmetered` counts the requests that were charged their hold, since the provider reported no usage. */
export const modelSpend = z.object({
  model: z.string(),
  requests: number,
  unmetered: number,
  tokens,
  spent: number,
});

/** Present when a list is cut. With it, the list adds up to its total. */
export const otherSpend = z.object({ entries: number, charges: number, spent: number }).optional();

export const COST_METHODS = {
  "cost.record": anyone(
    "Charges money that was spent elsewhere, so that caps cover the whole bill.",
    { plan: name, amount: usd, label: name, idempotency_key: name.optional() },
    shape.plan,
  ),
  "cost.report": anyone(
    "Spend, grouped. `since` is a local day. `models` is the part of it that went to each model. `other_rows` and `other_models` sum what is beyond the `limit`.",
    {
      by: z.enum(["session", "plan", "tool", "day", "model"]).default("session"),
      session: name.optional(),
      plan: name.optional(),
      since: z.iso.date().optional(),
      limit: limit(LIMITS.list_entries),
    },
    z.object({
      rows: z.array(
        z.object({ key: z.string(), name: z.string().optional(), spent: number, charges: number }),
      ),
      other_rows: otherSpend,
      total: number,
      models: z.array(modelSpend).optional(),
      other_models: otherSpend,
    }),
  ),
};

export type OtherSpend = z.infer<typeof otherSpend>;
export type Tokens = z.infer<typeof tokens>;
export type ModelSpend = z.infer<typeof modelSpend>;
