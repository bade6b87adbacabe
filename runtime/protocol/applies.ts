// The methods that change the user's files.
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { count, name } from "../base/validation.ts";
import { branch } from "./diffs.ts";
import { anyone, operator } from "./method.ts";
import * as shape from "./shapes.ts";

const id = name;

/** The params that choose some of a plan's changes. */
export const selection = {
  paths: z
    .array(z.string().min(1).max(LIMITS.given_path_chars))
    .min(1)
    .max(LIMITS.list_entries)
    .optional()
    .describe("Only these files or folders, relative to the workspace or absolute."),
  skip_ignored: z.boolean().optional().describe("Leaves out what the workspace's own ignore files name."),
};

const applied = z.object({
  files: count.describe("How many files it changed in the workspace."),
  branches: z.array(z.string()).describe("The branches that it made."),
  warnings: z.array(z.string()).describe("What it may have dropped: commits, or changes of the user's."),
});

const undone = z.object({
  files: count.describe("How many files it changed back."),
  branches: z.array(z.string()).describe("The branches that it removed."),
  kept_branches: z
    .array(z.string())
    .describe("Those that it kept, since they have moved or are checked out."),
  left_in: z
    .array(z.string())
    .describe("The ignored folders in which it left what the user has since added or changed."),
  applies_left: count.describe("How many earlier applies of the plan can still be undone."),
});

const standingApply = z.object({
  number: count.describe("Give it to `plan.undo`, to take back no other apply."),
  applied_at: z.string(),
  files: count.describe("How many files it changed in the workspace."),
  paths: z.array(z.string()).describe("The first of those files."),
  branches: z.array(branch).describe("The branches that it made."),
});

export type StandingApply = z.infer<typeof standingApply>;
export type Applied = z.infer<typeof applied>;
export type Undone = z.infer<typeof undone>;

export const APPLY_METHODS = {
  "plan.apply": anyone(
    "Puts the plan's changes into the workspace and its commits on new branches, and ends it unless changes are left. An agent's call may park. With `digest`: only if the changes are still those.",
    {
      id,
      digest: name.optional(),
      ...selection,
      branch: z
        .string()
        .max(LIMITS.given_path_chars)
        .optional()
        .describe("Commits all of it on this new branch, and leaves the working files as they are."),
    },
    shape.parkable.extend({ applied: applied.optional().describe("Absent while it waits for an approval.") }),
  ),
  "plan.applies": operator(
    "How many of a plan's applies can be undone, and the newest of them.",
    { id },
    z.object({ count, newest: standingApply.optional() }),
  ),
  "plan.undo": operator(
    "Takes back the plan's newest apply. If the plan is open, those changes are staged again. With `apply`: only if the newest has that number.",
    { id, apply: count.optional() },
    shape.parkable.omit({ approval: true }).extend({ undone }),
  ),
  "plan.restore": operator(
    "Tries again to take back an apply or undo that was cut off. With `give_up`, leaves the files as they are.",
    { id, give_up: z.boolean().default(false) },
    shape.plan,
  ),
};
