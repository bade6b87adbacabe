// Makes a revision of what lasting programs have written.
import type { Baseline } from "../../sandbox/files/changes/baseline.ts";
import { Draft } from "../../sandbox/files/changes/draft.ts";
import type { Projection } from "../../sandbox/files/projection/projection.ts";
import type { Stage } from "../../sandbox/files/stage.ts";
import { lastAgentJob } from "../plans/checkpoints.ts";
import type { Stages } from "../plans/stages.ts";
import type { Store } from "../store/store.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";

interface LastingWrites {
  plan: Plan;
  stage: Stage;
  projection: Projection;
  /** The user's changes since this become conflicts. */
  view: Baseline;
  areRunning: boolean;
}

export async function stageLastingWrites(
  { store, stages }: { store: Store; stages: Stages },
  { plan, stage, projection, view, areRunning }: LastingWrites,
): Promise<void> {
  const draft = new Draft(stage, { ...stages.historyOf(plan, stage), started_ms: view.taken_ms });
  await projection.collect(draft, view, areRunning);
  const { edits } = draft.tree.changes;
  if (await draft.files.hasBlobsBeyond(edits)) await stage.removeUnusedBlobs(edits);
  if (edits.length === 0) return;
  await draft.tree.blobs.flush();
  const revision = await stages.prepareRevision(plan.id, edits);
  await store.commit((tx) => {
    const { changed_paths } = revision;
    const job = lastAgentJob(tx, plan.id);
    stages.record(tx, revision, { cause: job ? "agent" : "background", job });
    tx.audit.append("process.changes_staged", subjectOfPlan(plan), { context: { changed_paths } });
  });
}
