// The methods that show what a plan changes.
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { name } from "../base/validation.ts";
import { anyone } from "./method.ts";

const id = name;

export const diff = z.object({
  files: z.array(
    z.object({
      path: z.string(),
      change: z.enum(["added", "modified", "deleted"]),
      changed_by_user: z
        .literal(true)
        .optional()
        .describe("The user has changed it, the agent has not read that change, and an apply may drop it."),
      conflict: z
        .literal(true)
        .optional()
        .describe(
          "Only from `plan.diff`: the user has since changed it or its folder, so an apply would be refused.",
        ),
    }),
  ),
  file_count: z.number(),
  patch: z.string(),
  truncated: z.boolean().describe("The patch or the list of files is cut short."),
  digest: z.string().describe("Names these exact changes."),
});

export type DiffView = z.infer<typeof diff>;

export const DIFF_METHODS = {
  "plan.diff": anyone(
    "What an apply would change or, for an applied plan, did. With `path`: only in that file or folder.",
    { id, path: z.string().max(LIMITS.path_bytes).optional() },
    diff,
  ),
};
