// A plan's metadata: its guardrails and its trail of decisions, in a form that can be carried to another plan.
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { count, name, usd } from "../base/validation.ts";
import { guardrailsSchema } from "../policy/guardrails.ts";

const trailEntry = z.strictObject({
  timestamp: z.iso.datetime({ offset: true, local: true }),
  event_type: name,
  guard_name: name,
  result: z.enum(["allowed", "denied", "asked", "approved", "queued", "warning"]),
  reason: z.string().nullish(),
  context: z.record(z.string(), z.unknown()).nullish(),
  imported: z.boolean().optional(),
});

export type TrailEntry = z.output<typeof trailEntry>;

export const countResults = (entries: TrailEntry[], result: TrailEntry["result"]): number =>
  entries.filter((entry) => entry.result === result).length;

const trail = z
  .strictObject({
    entries: z.array(trailEntry).max(LIMITS.page_rows),
    allowed_count: count.optional(),
    denied_count: count.optional(),
  })
  .superRefine((given, context) => {
    for (const result of ["allowed", "denied"] as const) {
      const key = `${result}_count` as const;
      const actual = countResults(given.entries, result);
      if (given[key] === undefined || given[key] === actual) continue;
      context.addIssue({
        code: "custom",
        path: [key],
        message: `is ${given[key]}, but ${actual} entries are ${result}`,
      });
    }
  });

export const metadataSchema = z.strictObject({
  autonomy_guardrails: guardrailsSchema
    .extend({ step_count: count.optional(), budget_spent: usd.optional() })
    .optional(),
  guardrail_audit_trail: trail.optional(),
});

export type Metadata = z.output<typeof metadataSchema>;
