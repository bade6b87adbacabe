// What came of a decision. An approval is only the operator's word: the gate or the workspace may still say no.
import { z } from "zod";

export const outcome = z.object({
  result: z
    .enum(["done", "refused", "asks_again", "failed"])
    .describe(
      "`done`: the decision took effect. `refused`: the gate refused the approved call. `asks_again`: what was approved is out of date. `failed`: an apply or rollback met an error.",
    ),
  message: z.string().describe("What happened, in words."),
  paused: z.boolean().optional().describe("With `done`: the approved call waits for a pause to end."),
  next_approval: z.string().optional().describe("With `asks_again`: the approval that now waits."),
});

export type Outcome = z.infer<typeof outcome>;
