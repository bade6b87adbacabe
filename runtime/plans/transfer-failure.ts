// What the caller is told when an apply or an undo fails.
import { ConflictError } from "../../sandbox/files/apply/conflict.ts";
import { messageOf } from "../base/errors.ts";

export type Direction = "apply" | "undo";

/** `left` is the sentence on what was not restored, if there is anything. */
export function explainFailure(plan: string, direction: Direction, error: unknown, left = ""): string {
  if (!(error instanceof ConflictError))
    return `The ${direction} failed, and ${left ? "was taken back" : "nothing was changed"}: ${messageOf(error)}${left}`;
  const [since, remedy] =
    direction === "apply"
      ? [
          "read or changed",
          `To merge the two versions: toolward plan merge ${plan}, or toolward plan apply ${plan} --merge; an agent calls toolward_merge. To leave out ignored files, add --skip-ignored. To leave the working files alone: toolward plan apply ${plan} --branch NAME`,
        ]
      : [
          "changed",
          "Put them back as the apply left them. If another plan was applied since, undo that first.",
        ];
  return `These were changed in the workspace since the plan ${since} them: ${error.message}.${left || " Nothing was done."} ${remedy}`;
}
