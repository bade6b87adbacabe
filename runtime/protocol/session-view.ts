// A session, as callers see it. Money is in US dollars.
import { z } from "zod";

const usd = z.number();

export const sessionMaker = z.enum(["mcp", "run", "wrap"]);
export const liveness = z.enum(["live", "idle", "ended"]);

const cap = z.object({
  rule: z.string().describe("The setting that it comes from."),
  scope: z.enum(["plan", "session", "day"]),
  plan: z.string().optional().describe("For a plan's cap: that plan. Absent if the session has no open one."),
  profile: z.string().optional().describe("For a profile's cap: that profile."),
  limit: usd,
  spent: usd.describe("In its scope, as is `held`."),
  held: usd,
  left: usd,
});

export const blocked = z.object({
  by: z.enum(["cap", "breaker"]),
  rule: z.string(),
  reason: z.string(),
  remedy: z.string().describe("How the operator can lift it."),
});

export const session = z.object({
  id: z.string(),
  name: z.string().nullable(),
  client: z.string().nullable().describe("What the agent calls itself. Nothing checks it."),
  project: z.string().nullable(),
  made_by: sessionMaker.nullable().describe("The command that made it."),
  state: z.enum(["active", "revoked"]),
  liveness,
  paused: z.boolean(),
  locked_out: z.boolean().describe("It is revoked, and `toolward mcp` makes its client no other."),
  profile: z.string().nullable(),
  allowed_profiles: z.array(z.string()),
  allowed_hosts: z.array(z.string()),
  workspace: z.string().nullable(),
  spent: usd,
  spent_on: z.object({ models: usd, tools: usd, recorded: usd }).describe("The parts of `spent`."),
  held: usd,
  max_cost: usd.nullable(),
  cap: cap.nullable().describe("Of all caps, the one that leaves least. An ended session has none."),
  blocked: blocked.nullable(),
  breaker_open: z.boolean(),
  created_at: z.string(),
  last_job_at: z.string().nullable(),
});

export type SessionMaker = z.infer<typeof sessionMaker>;
export type Liveness = z.infer<typeof liveness>;
export type CapView = z.infer<typeof cap>;
export type Blocked = z.infer<typeof blocked>;
