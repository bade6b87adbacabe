import { collectPaced, eachPaced } from "../../sandbox/base/paced.ts";
import { type Edit, isLeaf } from "../../sandbox/files/changes/changes.ts";
import type { Obstacle } from "../../sandbox/files/merge/file-merger.ts";
import { mergeStage } from "../../sandbox/files/merge/stage-merge.ts";
import type { Stage } from "../../sandbox/files/stage.ts";
import { listed, type TreePath } from "../../sandbox/files/tree/paths.ts";
import { messageOf, RequestError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import { isPaused } from "../gate/operation-gate.ts";
import type { Store } from "../store/store.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import { addCheckpoint } from "./checkpoints.ts";
import { digestOf } from "./digest.ts";
import { overlap } from "./lock.ts";
import type { ChangeReader, PlanChanges } from "./plan-changes.ts";
import { type PlanPrograms, showStageAfter } from "./plan-programs.ts";
import { readyPlan } from "./ready-plan.ts";
import { type Selection, selectChanges } from "./selection.ts";
import type { Stages } from "./stages.ts";
import type { Transfers } from "./transfers.ts";
import { unresolvedIn } from "./unresolved.ts";

interface MergeParts {
  store: Store;
  stages: Stages;
  changes: ChangeReader;
  transfers: Transfers;
  programs: PlanPrograms;
}

export interface MergeRequest extends Selection {
  id: string;
  digest?: string | undefined;
  isByAgent: boolean;
}

export interface MergeResult {
  /** Undefined if there was nothing to merge. */
  checkpoint: string | undefined;
  merged: TreePath[];
  unresolved: TreePath[];
  digest: string;
}

const OBSTACLES: Record<Obstacle, string> = {
  binary: "Binary files",
  "too large": `Files over ${LIMITS.merge_file_bytes / 2 ** 20} MiB`,
  "too slow": "Files with too many lines to compare",
  link: "Links",
  "file against folder": "A file on one side and a folder on the other",
  "special file": "A socket, pipe or device in the workspace",
};

/** A merge changes only the stage, and a rollback takes it back, so it passes no gate. */
export function mergePlan(parts: MergeParts, request: MergeRequest): Promise<MergeResult> {
  const { store, stages, changes: reader, programs } = parts;
  const { id } = request;
  return stages.lock.hold(id, async () => {
    mergeablePlan(parts, request);
    await programs.catchUp(id, true);
    const plan = mergeablePlan(parts, request);
    const before = await reader.of(plan);
    if (request.digest !== undefined && request.digest !== (await digestOf(before)))
      throw new RequestError(
        "conflict",
        "The plan's changes are no longer those that you read. Read its diff again.",
      );
    const chosen = await selectChanges(before, request);
    const stage = stages.of(plan);
    const edits = stage ? await editsFor(plan, stage, chosen) : [];
    const merged = await collectPaced(edits, ([path, after]) => {
      const versions = [stage?.tree.changes.get(path), after].flatMap((it) =>
        it ? [it.base, it.entry] : [],
      );
      return versions.some(isLeaf) ? path : undefined;
    });
    const unresolved = await unresolvedAfter(edits, chosen);
    if (edits.length === 0)
      return { checkpoint: undefined, merged, unresolved, digest: await digestOf(before) };

    const revision = await stages.prepareRevision(id, edits);
    const checkpoint = newId("chk");
    await store.commit((tx) => {
      mergeablePlan(parts, request);
      addCheckpoint(tx, { plan: id, id: checkpoint, tool: "plan.merge" });
      stages.record(tx, revision, { cause: "merge" });
      // The files have changed, so a call that failed is worth making again.
      tx.steps.forgetFailures(id);
      const context = { checkpoint, paths: merged.length, unresolved: unresolved.length };
      tx.audit.append("plan.merged", subjectOfPlan(plan), { context });
    });
    await showStageAfter("The plan was merged.", programs, id);
    return { checkpoint, merged, unresolved, digest: await digestOf(await reader.of(store.plans.get(id))) };
  });
}

function mergeablePlan({ store, transfers }: MergeParts, { id, isByAgent }: MergeRequest): Plan {
  const plan = readyPlan(store, id);
  if (isByAgent && isPaused(store, plan))
    throw new RequestError("conflict", "The operator has paused this plan. Try again when it is resumed.");
  // Half of an apply would pass for the user's own work.
  for (const [other, reason] of transfers.unrestored)
    if (overlap(plan.workspace, store.plans.get(other).workspace)) throw new RequestError("conflict", reason);
  return plan;
}

/** Throws, and leaves no blob behind, unless all that is chosen can be merged. */
async function editsFor(plan: Plan, stage: Stage, chosen: PlanChanges): Promise<Edit[]> {
  try {
    const { edits, obstacles } = await mergeStage(stage, chosen.fileChanges);
    if (obstacles.size > 0) throw refusalOf(plan, obstacles);
    await stage.tree.blobs.flush();
    return edits;
  } catch (error) {
    await stage.removeUnusedBlobs();
    if (error instanceof RequestError) throw error;
    throw new RequestError("conflict", `The merge failed, and nothing was changed: ${messageOf(error)}`);
  }
}

function refusalOf({ id }: Plan, obstacles: Map<Obstacle, TreePath[]>): RequestError {
  const named = [...obstacles].map(([obstacle, paths]) => `${OBSTACLES[obstacle]}: ${listed(paths)}.`);
  return new RequestError(
    "conflict",
    `The plan and the workspace have both changed these, and they cannot be merged. ${named.join(" ")} Nothing was done. Put one side back as it was, or leave them out by naming other paths or with --skip-ignored, or keep the plan's work on a branch: toolward plan apply ${id} --branch NAME`,
  );
}

/** Those of the chosen files that will hold conflict markers, of this merge or of an earlier one. */
async function unresolvedAfter(edits: Edit[], chosen: PlanChanges): Promise<TreePath[]> {
  const edited = new Map<TreePath, Edit[1]>();
  await eachPaced(edits, ([path, change]) => edited.set(path, change));
  const fileChanges = await collectPaced(chosen.fileChanges, (change) => {
    const after = edited.get(change.path);
    return edited.has(change.path)
      ? after && { ...change, to: after.entry, got_markers: after.got_markers }
      : change;
  });
  return unresolvedIn({ ...chosen, fileChanges });
}
