// The methods that ask the policy, and run and record nothing.
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { count, name } from "../base/validation.ts";
import { profileName } from "../policy/profile.ts";
import { anyone, limit, next_cursor, operator, paging } from "./method.ts";
import * as shape from "./shapes.ts";

const id = name;

const recorded = z.object({
  event: shape.event.describe("The event that records the decision."),
  profile: z.string().nullable().describe("The name of the plan's profile."),
  input: z.unknown().optional().describe("The job's. Only its start if the event has `input_cut`."),
  was: shape.decision,
  asked: shape.decision.optional().describe("For a call that was denied or expired: why it had to ask."),
  would_be: shape.decision.optional().describe("With `profile`: what that profile would have decided."),
  not_replayed: z.string().optional().describe("With `profile`: why that cannot be said."),
});

export type RecordedDecisionView = z.infer<typeof recorded>;

export const WHAT_IF_METHODS = {
  "policy.explain": anyone(
    "What the gate would say to a call now, and why. Runs and records nothing. The operator may name a `profile` in place of the plan's and, without `plan`, asks about a new plan's first call.",
    {
      plan: id.optional(),
      profile: profileName.optional(),
      tool: name,
      input: z.unknown().default({}),
      step: name.optional(),
    },
    shape.decision,
  ),
  "policy.why": operator(
    "Why the gate decided as it did on a `job`, or in an `event` such as a refused apply or host, also in a plan that has ended. With `profile`, it also replays that one decision.",
    { job: id.optional(), event: count.optional(), profile: profileName.optional() },
    recorded,
  ),
  "policy.replay": operator(
    "Judges recorded calls by another profile, and lists the decisions that differ.",
    {
      profile: profileName,
      session: id.optional(),
      plan: id.optional(),
      ...paging,
      limit: limit(LIMITS.list_entries),
    },
    z.object({
      replayed: z.number(),
      skipped: z
        .number()
        .optional()
        .describe("Calls that were not judged: a rule reads their inputs, which were not kept whole."),
      differences: z.array(
        z.object({
          job: id,
          plan: id,
          tool: z.string(),
          at: z.string(),
          was: shape.decision,
          would_be: shape.decision,
        }),
      ),
      next_cursor,
    }),
  ),
};
