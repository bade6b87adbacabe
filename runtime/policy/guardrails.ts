import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { count, usd } from "../base/validation.ts";
import { toolGlobs } from "./globs.ts";

export const guardrailsSchema = z.strictObject({
  max_steps: count.nullish().describe("The most steps that the plan may take."),
  tool_budget: usd.nullish().describe("US dollars that the plan may spend."),
  required_confirmations: toolGlobs
    .max(LIMITS.confirmations)
    .nullish()
    .describe("Tools whose every call needs approval."),
  max_wall_clock_s: z
    .number()
    .positive()
    .nullish()
    .describe("No call is admitted this long after the plan began."),
});

export type GuardrailsInput = z.output<typeof guardrailsSchema>;

export interface Guardrails {
  max_steps: number | null;
  tool_budget: number | null;
  required_confirmations: string[];
  max_wall_clock_s: number | null;
}

function lower(a: number | null | undefined, b: number | null | undefined): number | null {
  return typeof a === "number" && typeof b === "number" ? Math.min(a, b) : (a ?? b ?? null);
}

/** The stricter of the two, field by field. */
export function tighten(a: GuardrailsInput = {}, b: GuardrailsInput = {}): Guardrails {
  return {
    max_steps: lower(a.max_steps, b.max_steps),
    tool_budget: lower(a.tool_budget, b.tool_budget),
    required_confirmations: [
      ...new Set([...(a.required_confirmations ?? []), ...(b.required_confirmations ?? [])]),
    ],
    max_wall_clock_s: lower(a.max_wall_clock_s, b.max_wall_clock_s),
  };
}
