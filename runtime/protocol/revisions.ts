// The methods that change a stage without a job.
import { z } from "zod";
import { count, name } from "../base/validation.ts";
import { selection } from "./applies.ts";
import { anyone } from "./method.ts";
import * as shape from "./shapes.ts";

const id = name;

const checkpoint = z.object({
  id,
  job: z.string().describe("Empty before a merge or a rollback, and for a wrapped program's own."),
  tool: z
    .string()
    .describe("The job's tool, or `plan.merge`, `plan.rollback`, `wrap.timer` or `wrap.recovery`."),
  created_at: z.string(),
});

const merge = shape.plan.extend({
  checkpoint: id.optional().describe("The state before the merge. Absent if there was nothing to merge."),
  merged: z.array(z.string()).describe("The first of the files that took in a change of the user's."),
  merged_count: z.number(),
  unresolved: z.array(z.string()).describe("The first of the files whose conflict markers block an apply."),
  unresolved_count: z.number(),
  digest: z.string().describe("Names the plan's changes after the merge."),
});

export type MergeView = z.infer<typeof merge>;

export const REVISION_METHODS = {
  "plan.checkpoints": anyone(
    "The state before each writing job and each merge, oldest first. With `all`: also before each rollback.",
    { id, all: z.boolean().optional() },
    z.object({ checkpoints: z.array(checkpoint) }),
  ),
  "plan.rollback": anyone(
    "Restores the stage to a checkpoint. An agent's call may park. With `as_of`: only if no step has changed files since that preview.",
    { id, checkpoint: id, as_of: count.optional() },
    shape.parkable.extend({
      checkpoint: id.optional().describe("The state before this rollback, with which it can be taken back."),
    }),
  ),
  "plan.merge": anyone(
    "Brings the user's newer versions of the plan's files into the stage. With `digest`: only if the changes are those.",
    { id, digest: name.optional(), ...selection },
    merge,
  ),
};
