// What the daemon sends. Money is in US dollars, and times are ISO 8601 in UTC.

import { z } from "zod";
import { guardsSchema, safetySchema, thresholdsSchema } from "../policy/profile.ts";
import { configView } from "./config.ts";
import { session } from "./session-view.ts";

const id = z.string();
const time = z.string();
const usd = z.number();
const tally = z.number();

export const jobState = z.enum([
  "queued",
  "awaiting_approval",
  "running",
  "succeeded",
  "failed",
  "denied",
  "cancelled",
  "unknown",
]);
export const planState = z.enum(["open", "paused", "closed", "cancelled", "discarded", "applied", "undone"]);
const approvalState = z.enum(["pending", "approved", "denied", "expired", "withdrawn"]);
export const grantScope = z.enum(["plan", "session", "project"]);

export { session };

export const guardrails = z.object({
  max_steps: tally.nullable(),
  tool_budget: usd.nullable(),
  required_confirmations: z.array(z.string()),
  max_wall_clock_s: z.number().nullable(),
});

export const plan = z.object({
  id,
  session: id,
  phase: z.enum(["strategize", "execute", "apply"]),
  state: planState,
  profile: z.object({ name: z.string(), source: z.enum(["plan", "action", "project", "global"]) }),
  action: z.string().nullable(),
  guardrails,
  workspace: z.string().nullable(),
  steps: tally,
  changed_files: tally,
  spent: usd,
  held: usd,
  created_at: time,
  ended_at: time.nullable(),
});

/** The answer to an operation that may wait for an approval. */
export const parkable = plan.extend({
  approval: id.optional(),
  stopped_processes: z.array(id).optional().describe("The background processes that were stopped first."),
});

export const job = z.object({
  id,
  plan: id,
  tool: z.string(),
  state: jobState,
  step: z.string().optional(),
  parent: id.optional().describe("The job that made this call."),
  input: z.unknown().optional().describe("Only from `job.get`."),
  output: z.unknown().optional(),
  error: z.object({ code: z.string(), message: z.string(), stack: z.string().optional() }).optional(),
  approval: id.optional(),
  attempts: tally,
  cost: usd,
  created_at: time,
  ended_at: time.optional(),
});

const factors = z.object({
  past_success: z.number(),
  familiarity: z.number(),
  risk: z.number(),
  complexity: z.number(),
});

export const approval = z.object({
  id,
  kind: z.enum(["call", "apply", "rollback", "host"]),
  session: id,
  plan: id,
  job: id.nullable(),
  tool: z.string(),
  input: z.unknown(),
  cost: usd,
  reasons: z.array(z.string()),
  rules: z.array(z.string()).describe("The setting behind each reason."),
  confidence: z.number(),
  factors,
  can_remember: z
    .array(grantScope)
    .describe("The values of `remember` that it takes. Empty once it is decided."),
  state: approvalState,
  reason: z.string().nullable().describe("What the operator said."),
  created_at: time,
  expires_at: time.nullable(),
  decided_at: time.nullable(),
});

export const event = z.object({
  seq: z.number(),
  at: time,
  type: z.string(),
  session: id.optional(),
  plan: id.optional(),
  job: id.optional(),
  guard_name: z.string().optional(),
  result: z.string().optional(),
  reason: z.string().optional(),
  context: z.record(z.string(), z.unknown()),
  hash: z.string(),
});

export const head = z.object({ seq: z.number(), hash: z.string() });

export const tool = z.object({
  name: z.string(),
  version: z.string(),
  description: z.string(),
  category: z.string(),
  runtime: z.string(),
  activation: z.enum(["plan", "job"]),
  effect: z.enum(["read", "write", "external"]),
  idempotent: z.boolean(),
  unsafe: z.boolean(),
  requires_approval: z.boolean(),
  cost: usd,
  limits: z.object({ timeout_ms: z.number(), memory_mb: z.number() }),
  grants: z.record(z.string(), z.unknown()),
  input: z.record(z.string(), z.unknown()),
  output: z.record(z.string(), z.unknown()).optional(),
  annotations: z.record(z.string(), z.unknown()).optional().describe("What its MCP server says of it."),
  folder: z.string().optional().describe("Only for the operator."),
  allowed: z.boolean().optional().describe("With `plan`: false if every call would be refused."),
  refusal: z.object({ code: z.string(), message: z.string() }).optional(),
});

export const mcpServer = z.object({
  name: z.string(),
  state: z.enum(["stopped", "running", "backing_off", "broken", "needs_login"]),
  processes: tally,
  tools: tally,
  suspended: tally,
  problem: z.string().optional(),
  left_out: z
    .array(z.object({ tool: z.string(), reason: z.string() }))
    .optional()
    .describe("The first few of its tools that cannot be offered."),
});

export const mcpTrial = z.object({
  tools: tally,
  problem: z.string().optional().describe("Why it did not start."),
  needs_login: z.boolean().optional(),
  unknown_exclusions: z.array(z.string()).optional().describe("Those of `exclude_tools` that name no tool."),
});

export const status = z.object({
  version: z.string(),
  pid: z.number(),
  uptime_s: z.number(),
  paused: z.boolean(),
  sessions: z.object({ active: tally, breaker_open: tally }),
  plans: z.object({ open: tally }),
  unrestored: z
    .array(z.object({ plan: id, reason: z.string() }))
    .optional()
    .describe(
      "Applies and undos that were cut off and could not be taken back. An older daemon leaves it out.",
    ),
  jobs: z.record(jobState, tally),
  approvals: z.object({ pending: tally }),
  spend: z.object({ total: usd, today: usd, held: usd, max_daily_cost: usd.nullable() }),
  tools: z.object({ loaded: tally, broken: tally }),
  hosts: z.array(
    z.object({ pid: z.number().nullable(), sessions: tally, activations: tally, rss_mb: z.number() }),
  ),
  mcp_servers: z.array(mcpServer),
  config: configView.optional().describe("For the operator: how `config.yaml` differs from what is running."),
  audit: head,
});

export const safetyProfile = z.object({
  name: z.string(),
  description: z.string().optional(),
  ...safetySchema.shape,
});

export const automationProfile = z.object({
  name: z.string(),
  description: z.string().optional(),
  built_in: z.boolean(),
  extends: z.string().nullable(),
  safety_profile: z
    .string()
    .nullable()
    .describe("The name that `safety` came from, if it was given by name."),
  unattended: z.boolean(),
  thresholds: thresholdsSchema,
  safety: safetySchema,
  guards: guardsSchema,
});

export const decision = z.object({
  decision: z.enum(["allow", "ask", "deny"]),
  code: z.string().optional(),
  rules: z.array(z.string()).describe("The settings that decided."),
  reasons: z.array(z.string()),
  confidence: z.number().optional(),
  factors: factors.optional(),
  grant: id.optional().describe("The grant that answers what the thresholds would ask."),
});

export type SessionView = z.infer<typeof session>;
export type PlanView = z.infer<typeof plan>;
export type JobView = z.infer<typeof job>;
export type ApprovalView = z.infer<typeof approval>;
export type EventView = z.infer<typeof event>;
export type ToolView = z.infer<typeof tool>;
export type StatusView = z.infer<typeof status>;
export type AutomationProfileView = z.infer<typeof automationProfile>;
export type SafetyProfileView = z.infer<typeof safetyProfile>;
export type DecisionView = z.infer<typeof decision>;
export type McpTrial = z.infer<typeof mcpTrial>;
export type McpServerView = z.infer<typeof mcpServer>;
