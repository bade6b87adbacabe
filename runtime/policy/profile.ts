import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { count, name, note, usd } from "../base/validation.ts";
import { allowedHosts } from "./allowed-hosts.ts";
import { toolGlobs } from "./globs.ts";
import { hiddenPaths } from "./hidden-paths.ts";
import { ruleSchema } from "./rules.ts";

export const profileName = name.regex(
  /^\w[\w.-]*(\/[\w.-]+)*$/,
  "expected letters, digits, _ . and -, with / between parts",
);

export const safetySchema = z.strictObject({
  require_sandbox: z.boolean().describe("Refuses tools that run outside a sandbox."),
  require_checkpoints: z.boolean().describe("Refuses writes that could not be undone."),
  allow_unsafe_tools: z.boolean().describe("Admits tools that are marked `unsafe`."),
  require_human_approval: z.boolean().describe("Asks before every call, rollback and apply."),
  allowed_skill_categories: z.array(name).max(LIMITS.list_entries).describe("Empty: all categories."),
  max_cost_per_plan: usd.nullable().describe("US dollars for one plan. Not above `max_total_cost`."),
  max_total_cost: usd.nullable().describe("US dollars over all plans of the session."),
  max_retries_per_step: z.int().min(0).max(100).describe("Attempts are one more than this."),
});

export const guardsSchema = z.strictObject({
  allowed_hosts: allowedHosts.describe("Hosts that the plan's jail may reach, besides its session's."),
  tool_denylist: toolGlobs.describe("Tools that are refused. Beats the allowlist."),
  tool_allowlist: toolGlobs.nullable().describe("If given, all other tools are refused."),
  max_tool_calls_per_step: count.nullable().describe("The most calls with one `step` label."),
  max_total_cost: usd.nullable().describe("US dollars for the plan."),
  require_approval_for_writes: z.boolean().describe("Asks before every call that is not a read."),
  require_approval_for_apply: z.boolean().describe("Asks before an apply."),
  max_consecutive_failures: z
    .int()
    .min(1)
    .nullable()
    .describe("Trips the session's breaker after this many failed or refused calls in a row."),
  hidden_paths: hiddenPaths.describe("Globs of workspace files that no tool and no program may see."),
  rules: z.array(ruleSchema).max(LIMITS.rules).describe("Conditions on a call's input that ask or deny."),
});

const threshold = z
  .number()
  .min(0)
  .max(1)
  .describe("The confidence needed to go on: 0 never asks, 1 always asks.");

export const thresholdsSchema = z.strictObject({
  start_execute: threshold,
  read_call: threshold,
  write_call: threshold,
  external_call: threshold,
  rollback: threshold,
  apply: threshold,
});

export type Safety = z.output<typeof safetySchema>;
export type Guards = z.output<typeof guardsSchema>;
export type Thresholds = z.output<typeof thresholdsSchema>;
export type ThresholdName = keyof Thresholds;

const heading = { $schema: z.string().optional(), name: profileName, description: note.optional() };

/** A safety profile as it is written. What it leaves out has the default. */
export const safetyProfileSchema = z.strictObject({ ...heading, ...safetySchema.partial().shape });

/** An automation profile as it is written. What it leaves out comes from the one it extends. */
export const automationProfileSchema = z.strictObject({
  ...heading,
  extends: profileName.optional().describe("The profile to start from. Default: supervised."),
  unattended: z.boolean().optional().describe("Refuses what would otherwise ask."),
  thresholds: thresholdsSchema.partial().nullish(),
  safety: z
    .union([profileName, safetySchema.partial()])
    .nullish()
    .describe("Inline, or a safety profile's name."),
  guards: guardsSchema.partial().nullish(),
});

export type SafetyDefinition = z.output<typeof safetyProfileSchema>;
export type AutomationDefinition = z.output<typeof automationProfileSchema>;

/** A profile with nothing left to look up: what a plan freezes. */
export interface Profile {
  name: string;
  description?: string;
  unattended: boolean;
  thresholds: Thresholds;
  safety: Safety;
  guards: Guards;
}
