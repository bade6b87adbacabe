// The one table behind the server's validation and roles, the client's types and the protocol reference.

import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { count, name, note } from "../base/validation.ts";
import { guardrailsSchema } from "../policy/guardrails.ts";
import { automationProfileSchema, profileName, safetyProfileSchema } from "../policy/profile.ts";
import { APPLY_METHODS } from "./applies.ts";
import { outcome } from "./approval-outcomes.ts";
import { CONFIG_METHODS } from "./config.ts";
import { COST_METHODS } from "./costs.ts";
import { DIFF_METHODS } from "./diffs.ts";
import { MCP_METHODS } from "./mcp.ts";
import { metadataSchema } from "./metadata.ts";
import { anyone, limit, next_cursor, operator, paging } from "./method.ts";
import { hostList, secretName, secretValue } from "./network-grants.ts";
import { GRANT_METHODS } from "./operator-grants.ts";
import { originParams } from "./origin.ts";
import { REVISION_METHODS } from "./revisions.ts";
import { SESSION_METHODS } from "./sessions.ts";
import * as shape from "./shapes.ts";
import { STORY_METHODS, seenChanges } from "./story.ts";
import { SUPERVISION_METHODS } from "./supervision.ts";
import { WATCHING_METHODS } from "./watching.ts";
import { WHAT_IF_METHODS } from "./what-if.ts";
import { WRAP_METHODS } from "./wraps.ts";

const id = name;
const wait_ms = z.number().min(0).max(LIMITS.wait_ms).optional();
const input = z.unknown().default({});
const pruned_through = z.number().optional().describe("The last of these events that a prune has removed.");
const port = z.int().min(1).max(65_535);
const verdict = {
  decision: z.enum(["approve", "deny"]),
  reason: note.optional(),
  remember: shape.grantScope.optional(),
};
const decided = shape.approval.extend({
  outcome,
  grant: id.optional().describe("The grant that `remember` made."),
});
const also_answered = z
  .array(id)
  .optional()
  .describe("With `remember`: the other approvals that the grant answered.");
const secret = z.object({ name, hosts: z.array(z.string()), set_at: z.string() });
const backgroundProcess = z.object({
  process: z.string(),
  command: z.string(),
  cwd: z.string(),
  tty: z.boolean(),
  started_at: z.string(),
  running: z.boolean(),
  exit_code: z.number().optional(),
  ended_because: z.string().optional().describe("Why Toolward ended it, if it did."),
});

export const METHODS = {
  status: anyone("Counts, spend, hosts and uptime. An agent sees its own session's.", {}, shape.status),
  "daemon.pause": operator(
    "Starts no more jobs until `daemon.resume`. Running jobs finish.",
    {},
    shape.status,
  ),
  "daemon.resume": operator("Lets queued jobs start again.", {}, shape.status),
  ...CONFIG_METHODS,

  "tool.list": anyone(
    "The tools, with whether a plan may call each, and those that could not be loaded.",
    { plan: id.optional() },
    z.object({
      tools: z.array(shape.tool),
      revision: z.string(),
      broken: z.array(z.object({ name, folder: z.string(), message: z.string() })),
    }),
  ),

  "tool.wait": anyone(
    "Answers once the tools are no longer those of this `revision`, or after `wait_ms`.",
    { revision: name, wait_ms: wait_ms.unwrap() },
    z.object({ revision: z.string() }),
  ),
  ...MCP_METHODS,

  ...SESSION_METHODS,

  "plan.create": anyone(
    "Opens a plan and freezes its profile. The operator names the `session`. With `follows`, the agent goes on from that plan, and the user's edits since it began count as unread.",
    {
      session: id.optional(),
      profile: profileName.optional(),
      action: name.optional(),
      guardrails: guardrailsSchema.optional(),
      follows: id.optional(),
    },
    shape.plan,
  ),
  "plan.get": anyone("One plan.", { id }, shape.plan),
  "plan.list": anyone(
    "Plans, newest first.",
    { session: id.optional(), state: shape.planState.optional(), ...paging },
    z.object({ plans: z.array(shape.plan), next_cursor }),
  ),
  "plan.compare_profile": operator(
    "Whether a new plan of the same session and action would get another profile than the one that this plan froze.",
    { id },
    z.object({ changed: z.boolean() }),
  ),
  "plan.close": anyone(
    "Ends a plan: cancels its open jobs, deactivates its tools and drops what it has not applied.",
    { id },
    shape.plan,
  ),
  "plan.cancel": operator("The same, recorded as the operator's stop.", { id }, shape.plan),
  "plan.discard": anyone(
    "The same, recorded as a rejection of its changes. With `seen`: only if it has changed no more files since.",
    { id, seen: seenChanges.optional() },
    shape.plan,
  ),
  ...DIFF_METHODS,
  ...REVISION_METHODS,
  ...STORY_METHODS,
  ...APPLY_METHODS,
  "plan.pause": operator(
    "Starts no more of the plan's jobs. They queue, and running ones finish.",
    { id },
    shape.plan,
  ),
  "plan.resume": operator("Lets the plan go on, and resets its session's breaker.", { id }, shape.plan),
  "plan.forward": operator(
    "Gives a loopback address that leads to `port` in the plan's jail, until the plan ends or the daemon stops. `stop` ends it sooner.",
    { id, port, local_port: port.optional(), stop: z.boolean().default(false) },
    z.object({ port: z.number(), local_port: z.number(), address: z.string(), url: z.string() }),
  ),
  "plan.export": anyone(
    "The plan's guardrails and trail. A long trail comes in pages.",
    { id, cursor: count.optional() },
    z.object({ metadata: metadataSchema, next_cursor }),
  ),
  "plan.import": operator(
    "Sets guardrails and appends a trail: both, or neither.",
    { id, metadata: metadataSchema },
    shape.plan,
  ),

  "job.submit": anyone(
    "Calls a tool. Answers once the job ends or parks, or after `wait_ms`.",
    {
      plan: id,
      tool: name,
      input,
      step: name.optional(),
      idempotency_key: name.optional(),
      wait_ms,
      ...originParams,
    },
    shape.job,
  ),
  "job.get": anyone(
    "One job. Waits up to `wait_ms` for it to end. `brief` leaves its input out.",
    { id, wait_ms, brief: z.boolean().default(false) },
    shape.job,
  ),
  "job.cancel": anyone("Stops a job. One that has ended stays as it is.", { id, wait_ms }, shape.job),
  "job.list": anyone(
    "Jobs, newest first, without their inputs and outputs.",
    {
      session: id.optional(),
      plan: id.optional(),
      parent: id.optional(),
      state: shape.jobState.optional(),
      ...paging,
    },
    z.object({ jobs: z.array(shape.job), next_cursor }),
  ),

  "process.list": operator(
    "A plan's background processes that are running, and the latest that have ended. Oldest first.",
    { plan: id },
    z.object({ processes: z.array(backgroundProcess) }),
  ),
  "process.stop": operator(
    "Stops a background process, even if its plan is paused or past a limit. One that has ended stays as it is.",
    { id },
    backgroundProcess,
  ),

  "approval.list": anyone(
    "Pending approvals, oldest first.",
    { session: id.optional(), plan: id.optional(), ...paging, limit: limit(LIMITS.list_entries) },
    z.object({ approvals: z.array(shape.approval), next_cursor }),
  ),
  "approval.get": anyone(
    "One approval, in any state. Waits up to `wait_ms` for its decision.",
    { id, wait_ms },
    shape.approval,
  ),
  "approval.decide": operator(
    "Approves or denies, once. The reason reaches the agent. `remember` also makes a grant.",
    { id, ...verdict },
    decided.extend({ also_answered }),
  ),
  "approval.decide_many": operator(
    "The same for several, or for none if one is not pending. Approved applies then run one by one. One that fails is an error, and later ones stay pending. With `keep_going` it stops no other, and says so in its `outcome`.",
    { ids: z.array(id).min(1).max(LIMITS.page_rows), ...verdict, keep_going: z.boolean().optional() },
    z.object({ approvals: z.array(decided.omit({ input: true })), also_answered }),
  ),
  ...GRANT_METHODS,

  ...COST_METHODS,

  "events.subscribe": anyone(
    "Sends `event` notifications: the backlog after `after`, then live. Replaces the connection's last subscription.",
    { after: count.default(0), plan: id.optional() },
    z.object({ head: shape.head, pruned_through }),
  ),
  "events.list": anyone(
    "Stored events in order: the first `limit` after `after` or, without it, the last `limit` before `before`.",
    {
      after: count.optional(),
      before: count.optional(),
      plan: id.optional(),
      job: id.optional(),
      type: name.optional(),
      limit: limit(100),
    },
    z.object({ events: z.array(shape.event), head: shape.head, pruned_through }),
  ),
  "audit.verify": operator(
    "Checks the whole chain and, given a `head` hash that was saved, that the log still holds it.",
    { head: z.hash("sha256").optional() },
    z.object({
      ok: z.boolean(),
      events: z.number(),
      head: shape.head,
      pruned: z.object({ through: z.number(), at: z.string() }).optional(),
      problem: z.object({ seq: z.number(), message: z.string() }).optional(),
    }),
  ),
  "audit.prune": operator(
    "Removes the events older than `before`, with the jobs and approvals that ended in them. Totals stay.",
    { before: z.iso.datetime({ offset: true }), dry_run: z.boolean().default(false) },
    z.object({
      events: z.number(),
      jobs: z.number(),
      approvals: z.number(),
      anchor: shape.head.describe("The last event removed, by this prune or an earlier one."),
      head: shape.head,
      held_by: z
        .array(z.object({ seq: z.number(), plan: id.optional(), reason: z.string() }))
        .describe("Why old events stay, oldest first. The log is cut before the first."),
    }),
  ),

  "safety_profile.add": operator(
    "Adds or replaces a safety profile.",
    { profile: safetyProfileSchema },
    shape.safetyProfile,
  ),
  "safety_profile.list": operator(
    "The safety profiles.",
    {},
    z.object({ profiles: z.array(shape.safetyProfile) }),
  ),
  "safety_profile.show": operator("One safety profile, with its defaults.", { name }, shape.safetyProfile),
  "safety_profile.remove": operator("Removes one that nothing names.", { name }, shape.safetyProfile),
  "automation_profile.add": operator(
    "Adds or replaces an automation profile. Open plans keep their frozen copy.",
    { profile: automationProfileSchema },
    shape.automationProfile,
  ),
  "automation_profile.list": operator(
    "The automation profiles.",
    {},
    z.object({ profiles: z.array(shape.automationProfile) }),
  ),
  "automation_profile.show": operator(
    "One automation profile, with all that it inherits.",
    { name },
    shape.automationProfile,
  ),
  "automation_profile.remove": operator("Removes one that nothing names.", { name }, shape.automationProfile),

  "secret.set": operator(
    "Adds or replaces a secret, which is sent to these hosts alone. No method gives the value back.",
    { name: secretName, value: secretValue, hosts: hostList.min(1) },
    secret,
  ),
  "secret.list": operator("The secrets' names and hosts.", {}, z.object({ secrets: z.array(secret) })),
  "secret.remove": operator("Erases a secret.", { name: secretName }, secret),

  ...WHAT_IF_METHODS,
  ...WRAP_METHODS,
  ...WATCHING_METHODS,
  ...SUPERVISION_METHODS,
};

export type MethodName = keyof typeof METHODS;
/** What a caller sends. */
export type Params<Name extends MethodName> = z.input<(typeof METHODS)[Name]["params"]>;
/** The same after validation, with defaults filled in. */
export type ValidParams<Name extends MethodName> = z.output<(typeof METHODS)[Name]["params"]>;
export type Result<Name extends MethodName> = z.output<(typeof METHODS)[Name]["result"]>;
