import { collectPaced } from "../../sandbox/base/paced.ts";
import { type Edit, type FileChange, isLeaf, isUnderGit } from "../../sandbox/files/changes/changes.ts";
import { shown } from "../../sandbox/files/tree/paths.ts";
import { RequestError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import type { RollbackPreview } from "../protocol/story.ts";
import type { Store } from "../store/store.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import { changedFilesOf, NO_FILES } from "./changed-files.ts";
import { addCheckpoint, revisionOfCheckpoint } from "./checkpoints.ts";
import type { PreparedOperation } from "./prepared-operation.ts";
import type { Restaging } from "./restaging.ts";
import { changesBy } from "./revisions.ts";
import type { Stages } from "./stages.ts";
import { describeSteps, hasStepsAfter, stepsCrossed } from "./story/rollback-steps.ts";

interface RollbackParts {
  store: Store;
  stages: Stages;
  restaging: Restaging;
}

export interface RollbackRequest {
  checkpoint: string;
  /** The revision at which a person was shown what it takes back. */
  as_of?: number | undefined;
}

const editsTo = async ({ stages, restaging }: RollbackParts, plan: Plan, target: number): Promise<Edit[]> =>
  restaging.rebase(plan, target, await stages.editsBackTo(plan, target));

/** The branch whose tip is kept at the change's path, if it is such a file of git's. */
function branchOf({ path, from, to }: FileChange): string | undefined {
  const name = /(?<!\/logs)\/refs\/heads\/(.+)$/s.exec(path)?.[1];
  return name && isUnderGit(path) && (isLeaf(from) || isLeaf(to)) ? shown(name) : undefined;
}

export async function previewRollback(
  parts: RollbackParts,
  plan: Plan,
  checkpoint: string,
): Promise<RollbackPreview> {
  const { store, stages } = parts;
  const target = revisionOfCheckpoint(store, plan, checkpoint);
  const edits = await editsTo(parts, plan, target);
  const stage = stages.of(plan);
  const changes = stage ? await changesBy(stage, edits) : [];
  const processes = store.processes.latestOf(plan.id, LIMITS.processes_per_plan);
  return {
    as_of: plan.revision,
    ...(await describeSteps(store, plan, target)),
    files: stage ? await changedFilesOf(stage.tree, changes, LIMITS.rollback_listed) : NO_FILES,
    branches: (await collectPaced(changes, branchOf)).slice(0, LIMITS.rollback_listed),
    processes: processes
      .filter((it) => it.ended_ms === null)
      .map((it) => it.command.slice(0, LIMITS.log_line_chars)),
    crosses_apply: store.transfers
      .of(plan.id)
      .some(({ state, revision }) => state === "applied" && (revision ?? 0) > target),
  };
}

/** A rollback is one more revision, so later checkpoints still restore after it. It takes one of its own first. */
export async function prepareRollback(
  parts: RollbackParts,
  plan: Plan,
  { checkpoint: id, as_of }: RollbackRequest,
): Promise<PreparedOperation> {
  const { store, stages } = parts;
  const target = revisionOfCheckpoint(store, plan, id);
  if (as_of !== undefined && hasStepsAfter(store, plan, as_of))
    throw new RequestError(
      "conflict",
      "The plan has changed more files since you saw what this would take back, so nothing was rolled back. Look again.",
    );
  const edits = await editsTo(parts, plan, target);
  const { taken_back, brought_back } = await stepsCrossed(store, plan, target);
  const revision = await stages.prepareRevision(plan.id, edits);
  const checkpoints = store.stages.checkpoints(plan.id);
  const stored = checkpoints.findIndex((it) => it.id === id);
  const since = stored >= 0 ? checkpoints.slice(stored) : checkpoints.filter((it) => it.revision >= target);
  const { job = "", tool = "" } = since[0] ?? {};
  const latest = checkpoints.at(-1);
  const taken = newId("chk");

  return {
    checkpoint: taken,
    // It names the last attempt to be taken back, and not the revision, which moves whenever a server writes its log.
    covers: `${id} through ${latest?.id} of ${latest?.created_ms}`,
    describe: async () => ({
      checkpoint: id,
      before: { job, tool },
      paths: edits
        .slice(0, LIMITS.list_entries)
        .map(([path]) => shown(path))
        .sort(),
    }),
    begin(tx) {
      addCheckpoint(tx, { plan: plan.id, id: taken, tool: "plan.rollback" });
      // The files have changed, so a call that failed is worth making again.
      tx.steps.forgetFailures(plan.id);
      stages.record(tx, revision, { cause: "rollback", same_as: target });
      tx.audit.append("plan.rolled_back", subjectOfPlan(plan), {
        context: {
          checkpoint: id,
          job: since.find((it) => it.job !== "")?.job,
          paths: edits.length,
          steps_taken_back: taken_back.length,
          steps_brought_back: brought_back.length,
        },
      });
    },
  };
}
