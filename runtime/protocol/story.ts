// The methods that tell what a plan did, step by step.
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { count, name, note } from "../base/validation.ts";
import type { EventType } from "./events.ts";
import { limit, next_cursor, operator, paging } from "./method.ts";
import { blocked } from "./session-view.ts";
import * as shape from "./shapes.ts";

/** A job is in the story where it ended, since that is when its changes joined the stage. */
export const JOB_END_EVENTS: readonly EventType[] = [
  "job.succeeded",
  "job.failed",
  "job.denied",
  "job.cancelled",
  "job.unknown",
];

export const PROBLEM_EVENTS = [
  "ctx.denied",
  "host.refused",
  "process.changes_dropped",
  "plan.rollback_denied",
  "plan.apply_denied",
  "plan.apply_failed",
  "plan.undo_failed",
] as const satisfies EventType[];

export const TRANSFER_EVENTS = [
  "plan.partly_applied",
  "plan.applied",
  "plan.undone",
  "plan.branches_removed",
] as const satisfies EventType[];

const OTHER_EVENTS = [
  ...PROBLEM_EVENTS,
  ...TRANSFER_EVENTS,
  "plan.created",
  "plan.paused",
  "plan.resumed",
  "plan.merged",
  "plan.rolled_back",
  "plan.closed",
  "plan.cancelled",
  "plan.discarded",
  "process.changes_staged",
  "process.ended",
  "cost.recorded",
] as const satisfies EventType[];

export const STORY_EVENTS: readonly EventType[] = [...JOB_END_EVENTS, ...OTHER_EVENTS];

/** Tools name what they work on by one of these. An earlier one says more. */
export const SUBJECT_FIELDS = [
  ...["command", "cmd", "code", "url", "pattern", "query", "path", "file_path", "notebook_path", "dir_path"],
  ...["paths", "model", "ref", "description", "prompt"],
];

export const STORY_FILTERS = ["steps", "changes", "problems", "all"] as const;

const changedFiles = z.object({
  count: z.number(),
  is_at_least: z.literal(true).optional().describe("There may be more than `count`."),
  listed: z
    .array(
      z.object({
        path: z.string(),
        change: z.enum(["added", "modified", "deleted"]),
        files: z.number().optional().describe("For an ignored folder: how many of its files changed."),
      }),
    )
    .describe("The first few, from the top of the workspace down, and then ignored folders."),
});

const row = z.object({
  id: z.string().describe("The job's id, or `event_` and the event's number."),
  type: z.enum(["job", "model_requests", ...OTHER_EVENTS]),
  at: z.string(),
  job: z.string().optional().describe("The job that it is, or that it is about."),
  tool: z.string().optional(),
  subject: z.string().optional().describe("The command, path or address, in one line."),
  state: shape.jobState.optional(),
  is_model_request: z.literal(true).optional(),
  is_run_by_agent: z
    .literal(true)
    .optional()
    .describe("The job only let a wrapped client use its own tool, so the outcome of that is not known."),
  parent: z.string().optional(),
  step: z.string().optional(),
  attempts: z.number().optional(),
  duration_ms: z.number().optional(),
  exit_code: z.number().optional(),
  process: z.string().optional().describe("The background process that it started, or is about."),
  reason: z.string().optional().describe("Why it was refused, failed or ended."),
  context: z.record(z.string(), z.unknown()).optional().describe("The event's."),
  cost: z.number(),
  models: z
    .object({ requests: z.number(), cost: z.number() })
    .optional()
    .describe("The requests to models since the row before, which have no rows of their own."),
  files: changedFiles.optional(),
  revision: z.number().optional().describe("The last revision of the stage that it made."),
  taken_back: z.literal(true).optional().describe("A rollback has taken its changes back."),
  checkpoint: z
    .string()
    .optional()
    .describe("Restores the files as they were just after it. Absent if they are so now."),
  undo_checkpoint: z
    .string()
    .optional()
    .describe("For a rollback: restores the files as they were just before it."),
});

const steps = z.object({ count: z.number(), listed: z.array(row).describe("The newest few, oldest first.") });

const rollbackPreview = z.object({
  as_of: z.number().describe("Give it to `plan.rollback`, so that no later step is taken back unseen."),
  taken_back: steps,
  brought_back: steps.describe("Steps that an earlier rollback took back."),
  files: changedFiles.describe("What the rollback does to the plan's files."),
  branches: z
    .array(z.string())
    .describe("The first of the plan's git branches that it moves, makes or removes."),
  processes: z.array(z.string()).describe("The commands of the running programs, which are stopped first."),
  crosses_apply: z.boolean().describe("Files were applied or undone since, and stay so in the workspace."),
});

const summary = shape.plan.extend({
  project: z.string().nullable().describe("The folder of its project in the config, or else its workspace."),
  blocked: blocked.optional().describe("The cap or the breaker that stops it."),
  is_partly_applied: z.boolean(),
  as_of: z.number().describe("The stage's revision, for `plan.discard`."),
  is_session_paused: z.boolean(),
  wrapped_command: z.string().optional(),
  last_job: row.optional().describe("Requests to models do not count."),
  recent_files: z.array(z.string()).describe("A few files that its latest steps changed."),
  waiting: z.record(shape.approval.shape.kind, z.number()).describe("Its pending approvals, by kind."),
  unknown_jobs: z.number().describe("Its jobs that await a verdict."),
  running_jobs: z.number(),
  running_processes: z.number(),
});

/** What a person was shown of a plan, as `plan.summaries` gave it. */
export const seenChanges = z.strictObject({ as_of: count, changed_files: count });

export type SeenChanges = z.infer<typeof seenChanges>;
export type StoryRow = z.infer<typeof row>;
export type StoryFilter = (typeof STORY_FILTERS)[number];
export type ChangedFiles = z.infer<typeof changedFiles>;
export type RollbackPreview = z.infer<typeof rollbackPreview>;
export type PlanSummary = z.infer<typeof summary>;

export const STORY_METHODS = {
  "plan.story": operator(
    "What a plan did, oldest first: the first `limit` rows `after` a cursor or, without it, the last `limit` rows `before` one. `text` is looked for in tools, commands, reasons and listed paths.",
    {
      id: name,
      show: z.enum(STORY_FILTERS).default("steps"),
      text: note.optional(),
      after: count.optional(),
      before: count.optional(),
      limit: limit(100),
    },
    z.object({
      rows: z.array(row),
      earlier: z.number().optional().describe("Present when there is more before: pass it as `before`."),
      later: z.number().optional().describe("Present when there is more after: pass it as `after`."),
      open_jobs: steps.describe("On the last page: the jobs that have not ended."),
      is_pruned: z.boolean().describe("A prune has removed the story's start."),
    }),
  ),
  "plan.preview_rollback": operator(
    "Which steps and files a rollback to this checkpoint would take back.",
    { id: name, checkpoint: name },
    rollbackPreview,
  ),
  "plan.summaries": operator(
    "Plans, newest first, each with what it did last and what it waits for. With `waiting`: only those that wait for the operator.",
    {
      id: name.optional(),
      session: name.optional(),
      state: shape.planState.optional(),
      project: z.string().max(LIMITS.given_path_chars).optional(),
      waiting: z.boolean().default(false),
      ...paging,
    },
    z.object({ plans: z.array(summary), next_cursor }),
  ),
};
