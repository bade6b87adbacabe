// The methods behind the supervisor's page and the report. All are the operator's.

import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { count, name, note } from "../base/validation.ts";
import { next_cursor, operator, paging } from "./method.ts";
import { activity, report } from "./report.ts";
import * as shape from "./shapes.ts";

const text = z.string();
const number = z.number();
const since = z.iso.datetime({ offset: true }).refine((time) => Date.parse(time) >= 0, "is before 1970");

/** A name that is both a session's and a tool's finds the events of either. */
const searchTerm = z.object({ kind: z.enum(["event", "session", "tool", "session_or_tool", "word"]), text });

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
    "Events, newest first, whose type starts with `type` and with none of `without`, and that hold each word of `text`. `find` is like `text`, but an event's number, a session's name or a tool's name in it finds just that, as `terms` says. A page may be short, or empty, and still have a `next_cursor`.",
    {
      text: note.optional(),
      find: note.optional(),
      type: name.optional(),
      result: name.optional(),
      without: z.array(name).max(LIMITS.list_entries).optional(),
      session: name.optional(),
      plan: name.optional(),
      subjects: z.boolean().optional().describe("Also gives the command or path of each event's job."),
      after: count.optional().describe("Only events after this one."),
      ...paging,
    },
    z.object({
      events: z.array(shape.event),
      terms: z.array(searchTerm).optional(),
      subjects: z.record(text, text).optional().describe("By job."),
      next_cursor,
    }),
  ),
};

export type { ActivityView } from "./report.ts";
export type SearchTerm = z.infer<typeof searchTerm>;
