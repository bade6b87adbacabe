// Works out what a request to apply takes of a plan's changes, and refuses one that cannot be met.
import { eachPaced } from "../../sandbox/base/paced.ts";
import type { Blobs } from "../../sandbox/files/changes/blobs.ts";
import { type FileChange, isLeaf } from "../../sandbox/files/changes/changes.ts";
import { listed } from "../../sandbox/files/tree/paths.ts";
import { RequestError } from "../base/errors.ts";
import { sha256 } from "../base/ids.ts";
import type { Plan } from "../store/tables/plans.ts";
import { approvalDiffOf } from "./diff.ts";
import { digestOf } from "./digest.ts";
import type { PlanChanges } from "./plan-changes.ts";
import type { PlanBranch, PlanCommits } from "./plan-commits.ts";
import { type Selection, selectChanges } from "./selection.ts";
import { unresolvedIn } from "./unresolved.ts";

export interface ApplyRequest extends Selection {
  digest?: string | undefined;
  branch?: string | undefined;
}

export interface ApplyContents {
  /** The changes to the user's working files, whose contents are in `blobs`. */
  fileChanges: FileChange[];
  blobs: Blobs;
  branches: PlanBranch[];
  endsPlan: boolean;
  /** What of the plan's work it cannot bring, and what it brings that the diff does not show. */
  warnings: string[];
  /** Names just what it takes, and where that goes. */
  covers: string;
  /** The digests that a caller may give: `covers`, and that of the whole plan. */
  digests: string[];
  describe(): Promise<object>;
}

export async function contentsOfApply(
  plan: Plan,
  all: PlanChanges,
  { digest, paths, skip_ignored, branch }: ApplyRequest,
  commits: PlanCommits,
): Promise<ApplyContents> {
  const scope = { paths, skip_ignored, branch };
  if (paths && branch !== undefined)
    throw new RequestError(
      "invalid_params",
      "A branch takes the whole plan. Give paths or a branch, not both.",
    );
  const chosen = branch === undefined ? await selectChanges(all, scope) : all;
  const whole = await digestOf(all);
  const ofChosen = chosen === all ? whole : await digestOf(chosen);
  // A branch's tip is left out, since its last commit may be made anew, at another time.
  const covers = branch === undefined ? ofChosen : sha256(`${whole} on ${branch}`).slice(0, whole.length);
  if (digest !== undefined && digest !== covers && digest !== whole)
    throw new RequestError(
      "conflict",
      "The plan's changes are no longer those that you read. Read its diff again.",
    );
  if (chosen !== all && chosen.fileChanges.length + chosen.branches.length === 0)
    throw new RequestError("conflict", "Nothing is left to apply once the ignored files are skipped.");
  await requireResolved(plan, chosen);

  const endsPlan = chosen === all;
  const leavesCommits = paths && !endsPlan;
  const { branches, warnings } =
    branch === undefined
      ? { branches: chosen.branches, warnings: leavesCommits ? [] : all.commit_warnings }
      : await commits.asBranch(plan, branch);
  return {
    fileChanges: branch === undefined ? chosen.fileChanges : [],
    blobs: all.blobs,
    branches,
    endsPlan,
    warnings,
    covers,
    digests: [covers, whole],
    describe: async () => ({
      ...(await approvalDiffOf({ ...chosen, branches, commit_warnings: warnings }, scope)),
      digest: covers,
      plan_digest: covers === whole ? undefined : whole,
    }),
  };
}

/** Folders do not count. */
export async function countFiles(changes: FileChange[]): Promise<number> {
  let files = 0;
  await eachPaced(changes, ({ from, to }) => {
    if (isLeaf(from) || isLeaf(to)) files++;
  });
  return files;
}

async function requireResolved({ id }: Plan, changes: PlanChanges): Promise<void> {
  const unresolved = await unresolvedIn(changes);
  if (unresolved.length > 0)
    throw new RequestError(
      "conflict",
      `A merge has left conflict markers in: ${listed(unresolved)}. Nothing was done. Have the agent edit them out, apply only other paths, or roll the merge back: toolward plan checkpoints ${id}`,
    );
}
