// What `activity.get` and `activity.report` answer. A list that can be cut has a count, or an `other_…` that sums the rest.
import { z } from "zod";
import { modelSpend, otherSpend } from "./costs.ts";
import { diff } from "./diffs.ts";
import { blocked } from "./session-view.ts";
import * as shape from "./shapes.ts";
import { run as wrappedRun } from "./wraps.ts";

const text = z.string();
const number = z.number();
const failed_commands = number.describe("Jobs that succeeded, but whose command exited with an error.");
const work = { jobs: number, failed: number, denied: number, failed_commands, spent: number };
const otherWork = z.object({ entries: number, ...work }).optional();

const totals = {
  since: text,
  until: text,
  jobs: z.record(shape.jobState.exclude(["queued", "awaiting_approval", "running"]), number),
  failed_commands,
  spent: number,
  refusal_count: number.describe("Of every kind, whereas `jobs.denied` counts only calls."),
  refusals_by_type: z.record(text, number).describe("By the type of their events."),
  refusals: z.array(
    z.object({
      rule: text,
      count: number,
      tool: text,
      tools: number,
      latest: z
        .object({ seq: number, plan: text.optional(), job: text.optional(), reason: text.optional() })
        .optional()
        .describe("Absent once its event is pruned."),
    }),
  ),
  other_rules: z.object({ rules: number, count: number }).optional(),
};

export const activity = z.object({ ...totals, series: z.array(z.object({ at: text, ...work })) });

/** Whose it is. The project is a folder, or empty for a session without a workspace. */
const owner = { session: text, session_name: text.nullable(), project: text };
const planHeading = z.object({ id: text, ...owner, state: shape.planState, changed_files: number });
const listing = diff
  .pick({ files: true, file_count: true, folder_count: true, folded: true, branches: true })
  .extend({
    unreadable: text.optional().describe("Why its files could not be listed."),
  });
const planWithFiles = planHeading.extend(listing.shape);
const runEnd = wrappedRun.pick({ exit_code: true, ended_because: true });
const stagedPlan = planWithFiles.extend({
  unfinished_run: runEnd
    .extend({ running: z.boolean() })
    .optional()
    .describe("Its latest wrapped program, unless that has ended by itself and without an error."),
});
const call = z.object({ id: text, tool: text, plan: text, at: text, ...owner, subject: text.optional() });

const waiting = z.object({
  approvals: z.array(call.extend({ kind: shape.approval.shape.kind })),
  approval_count: number,
  unknown_jobs: z.array(call),
  unknown_job_count: number,
  unapplied_plans: z.array(stagedPlan),
  unapplied_plan_count: number,
  stopped_sessions: z.array(z.object({ id: text, name: text.nullable() })),
  blocked_sessions: z.array(blocked.extend(owner)).describe("Those that a cap or their breaker stops."),
  blocked_session_count: number,
  paused_sessions: z.array(z.object(owner)),
  paused_session_count: number,
  paused_plans: z.array(z.object({ plan: text, ...owner })),
  paused_plan_count: number,
  unrestored: z.array(z.object({ plan: text, ...owner, reason: text })),
  servers: z.array(shape.mcpServer).describe("Those that need a login, or have tools that are suspended."),
  paused: z.boolean(),
});

const apply = z.object({
  at: text,
  type: z.enum(["plan.applied", "plan.partly_applied", "plan.undone"]),
  files: number,
  branches: z.array(text),
});

export const report = z.object({
  ...totals,
  waiting,
  changes: z
    .array(planWithFiles.extend({ applies: z.array(apply), apply_count: number }))
    .describe(
      "The plans that were applied or undone, each with its last applies and undos and the files that stay changed.",
    ),
  change_count: number,
  projects: z.array(z.object({ project: text, ...work })),
  other_projects: otherWork,
  tools: z.array(z.object({ tool: text, ...work })),
  other_tools: otherWork,
  recorded: z
    .array(z.object({ label: text, charges: number, spent: number }))
    .describe("What `cost.record` added. With `tools` it makes up `spent`."),
  other_recorded: otherSpend,
  models: z.array(modelSpend),
  other_models: otherSpend,
  refused_hosts: z.array(
    z.object({
      host: text,
      port: number,
      seq: number,
      plan: text,
      job: text.optional(),
      ...owner,
      count: number,
      entry: text
        .optional()
        .describe("What would allow it, while its session is active and may not reach it."),
    }),
  ),
  refused_host_count: number,
  plans: z.array(
    planWithFiles.extend({
      ...work,
      runs: z
        .array(wrappedRun.pick({ command: true, checkpoints: true }).extend(runEnd.shape))
        .optional()
        .describe("The plan's latest wrapped programs."),
      run_count: number.optional(),
    }),
  ),
  unfinished_run_count: number.describe("Wrapped programs that exited with an error, or were stopped."),
  plan_count: number,
  other_plans: otherWork,
  warnings: z.array(
    z.object({ type: text, rule: text, plan: text, ...owner, count: number, reason: text.optional() }),
  ),
  warning_count: number,
});

export type ActivityView = z.infer<typeof activity>;
export type ReportView = z.infer<typeof report>;
export type Owner = z.infer<z.ZodObject<typeof owner>>;
export type FileListing = z.infer<typeof listing>;
export type ReportedApply = z.infer<typeof apply>;
