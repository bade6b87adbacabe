// At the daemon's start, before the jails' files are removed: the last daemon's wrapped programs have died with it.
import { uptime } from "node:os";
import { Baseline } from "../../sandbox/files/changes/baseline.ts";
import { messageOf } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { stageLastingWrites } from "../jails/lasting-writes.ts";
import { DAEMON_STOPPED } from "../jails/processes.ts";
import { addCheckpoint } from "../plans/checkpoints.ts";
import type { Stages } from "../plans/stages.ts";
import type { Store } from "../store/store.ts";
import { subjectOfPlan } from "../store/tables/plans.ts";
import type { WrapRow } from "../store/tables/wraps.ts";
import { recordEnd } from "./ending.ts";

interface RecoveryParts {
  store: Store;
  stages: Stages;
}

export async function recoverRuns(parts: RecoveryParts): Promise<void> {
  const { store } = parts;
  for (const row of store.wraps.running()) {
    await stageWhatWasLeft(parts, row).catch((error) =>
      store.note("process.changes_dropped", subjectOfPlan(store.plans.get(row.plan)), {
        reason: messageOf(error),
      }),
    );
    await store.commit((tx) =>
      recordEnd(tx, row, { exit_code: null, reason: DAEMON_STOPPED, blocked_hosts: [] }),
    );
  }
}

async function stageWhatWasLeft(parts: RecoveryParts, { plan: id, started_ms }: WrapRow): Promise<void> {
  const { store, stages } = parts;
  const plan = store.plans.get(id);
  // A jail's files are never flushed, so after the machine itself has stopped they may be torn.
  const hasMachineStopped = started_ms < Date.now() - uptime() * 1000;
  // The jail may not have been shown that operation yet, and its files would then take it back.
  const mayLagStage = ["plan.rollback", "plan.merge"].includes(
    store.stages.checkpoints(id).at(-1)?.tool ?? "",
  );
  if (plan.ended_ms !== null || hasMachineStopped || mayLagStage) return;
  const [stage, projection] = [stages.of(plan), stages.leftProjection(plan)];
  if (!stage || !projection) return;
  const view = new Baseline(stage.tree.workspace, started_ms);
  await store.commit((tx) => addCheckpoint(tx, { plan: id, id: newId("chk"), tool: "wrap.recovery" }));
  await projection.adopt(stage.tree, view);
  await stageLastingWrites(parts, { plan, stage, projection, view, areRunning: false });
}
