// The methods that change a stage without a job.
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { name } from "../base/validation.ts";
import { anyone } from "./method.ts";
import * as shape from "./shapes.ts";

const id = name;

export const merge = shape.plan.extend({
  checkpoint: id.optional().describe("The state before the merge. Absent if there was nothing to merge."),
  merged: z.array(z.string()).describe("The first of the files that took in a change of the user's."),
  merged_count: z.number(),
  unresolved: z.array(z.string()).describe("The first of the files whose conflict markers block an apply."),
  unresolved_count: z.number(),
  digest: z.string().describe("Names the plan's changes after the merge."),
  stopped_processes: shape.parkable.shape.stopped_processes,
});

export type MergeView = z.infer<typeof merge>;

export const REVISION_METHODS = {
  "plan.checkpoints": anyone(
    "The state before each writing job, oldest first.",
    { id },
    z.object({ checkpoints: z.array(z.object({ id, job: id, tool: z.string(), created_at: z.string() })) }),
  ),
  "plan.rollback": anyone(
    "Restores the stage to a checkpoint. An agent's call may park.",
    { id, checkpoint: id },
    shape.parkable,
  ),
  "plan.merge": anyone(
    "Brings the user's newer versions of the plan's files into the stage. With `digest`: only if the changes are those. `paths` and `skip_ignored` choose files as for an apply.",
    {
      id,
      digest: name.optional(),
      paths: z.array(z.string().max(LIMITS.path_bytes)).min(1).max(LIMITS.list_entries).optional(),
      skip_ignored: z.boolean().optional(),
    },
    merge,
  ),
};
