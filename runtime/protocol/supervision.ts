// The methods behind the supervisor's page and the report. All are the operator's.

import { z } from "zod";
import { name, note } from "../base/validation.ts";
import { modelSpend } from "./costs.ts";
import { diff } from "./diffs.ts";
import { next_cursor, operator, paging } from "./method.ts";
import * as shape from "./shapes.ts";
import { run as wrappedRun } from "./wraps.ts";

const text = z.string();
const number = z.number();
const since = z.iso.datetime({ offset: true }).refine((time) => Date.parse(time) >= 0, "is before 1970");
const work = { jobs: number, failed: number, denied: number, spent: number };

const totals = {
  since: text,
  until: text,
  jobs: z.record(shape.jobState.exclude(["queued", "awaiting_approval", "running"]), number),
  spent: number,
  refusals: z.array(z.object({ rule: text, count: number, tool: text, tools: number })),
};
const activity = z.object({ ...totals, series: z.array(z.object({ at: text, ...work })) });

const planHeading = z.object({
  id: text,
  session: text,
  session_name: text.nullable(),
  state: shape.planState,
  changed_files: number,
});
const waitingCalls = z.array(z.object({ id: text, tool: text, plan: text, at: text }));
const report = z.object({
  ...totals,
  tools: z.array(z.object({ tool: text, ...work })),
  models: z.array(modelSpend),
  plans: z.array(
    planHeading.extend({
      ...work,
      ...diff.pick({ files: true, folded: true, branches: true }).shape,
      runs: z
        .array(wrappedRun.pick({ command: true, checkpoints: true, ended_because: true }))
        .optional()
        .describe("The plan's latest wrapped programs."),
    }),
  ),
  plan_count: number,
  warnings: z.array(z.object({ type: text, rule: text, plan: text, count: number, reason: text.optional() })),
  waiting: z.object({
    approvals: waitingCalls,
    approval_count: number,
    unknown_jobs: waitingCalls,
    unknown_job_count: number,
    unapplied_plans: z.array(planHeading),
    stopped_sessions: z.array(z.object({ id: text, name: text.nullable() })),
  }),
});

export const SUPERVISION_METHODS = {
  "ui.link": operator(
    "A code that logs one browser in to the page, at `/#login=CODE`.",
    {},
    z.object({ code: text, expires_at: text }),
  ),
  "ui.sign_out": operator("Ends every browser's login, and every link not yet used.", {}, z.object({})),

  "activity.get": operator(
    "Ended jobs, spend and refusals from the minute of `since`, in all and over time.",
    { since },
    activity,
  ),
  "activity.report": operator(
    "What was done, changed, spent and refused from the minute of `since`, and what still waits.",
    { since },
    report,
  ),

  "running_job.list": operator(
    "The jobs that have been running longest. It reads no ended job, as `job.list` must.",
    { limit: paging.limit },
    z.object({ jobs: z.array(shape.job) }),
  ),
  "unknown_job.list": operator(
    "Jobs that ended `unknown` and have had no verdict, oldest first.",
    paging,
    z.object({ jobs: z.array(shape.job), total: number, next_cursor }),
  ),
  "unknown_job.resolve": operator(
    "Records, once, what a person found. The job stays `unknown`, and nothing is run.",
    { id: name, verdict: z.enum(["took_effect", "no_effect"]), reason: note.optional() },
    shape.job,
  ),

  "plan_profile.show": operator(
    "The profile as the plan froze it.",
    { id: name },
    shape.automationProfile.omit({ built_in: true, extends: true, safety_profile: true }),
  ),

  "audit.search": operator(
    "Events, newest first, whose type starts with `type` and that hold each word of `text`. A page may be short, or empty, and still have a `next_cursor`.",
    {
      text: note.optional(),
      type: name.optional(),
      result: name.optional(),
      session: name.optional(),
      ...paging,
    },
    z.object({ events: z.array(shape.event), next_cursor }),
  ),
};

export type ActivityView = z.infer<typeof activity>;
export type ReportView = z.infer<typeof report>;
