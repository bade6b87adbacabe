// The methods that change a stage without a job.
import { z } from "zod";
import { name } from "../base/validation.ts";
import { anyone } from "./method.ts";
import * as shape from "./shapes.ts";

const id = name;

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
};
