// At the daemon's start, before the jails' files are removed: the last daemon's wrapped programs have died with it.
import { uptime } from "node:os";
import { Baseline } from "../../sandbox/files/changes/baseline.ts";
import { messageOf } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { stageLastingWrites } from "../jails/lasting-writes.ts";
import { DAEMON_STOPPED } from "../jails/processes.ts";
import { addCheckpoint } from "../plans/checkpoints.ts";
import type { Stages } from "../plans/stages.ts";
import { AGENT_PREFIX } from "../policy/client-tools.ts";
import type { Store } from "../store/store.ts";
import type { Job } from "../store/tables/job.ts";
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
    const loss = await stageWhatWasLeft(parts, row).then(() => undefined, messageOf);
    const reason =
      loss === undefined ? DAEMON_STOPPED : `${DAEMON_STOPPED}, and its latest writes were dropped: ${loss}`;
    await store.commit((tx) => {
      if (loss !== undefined)
        tx.audit.append("process.changes_dropped", subjectOfPlan(tx.plans.get(row.plan)), { reason: loss });
      recordEnd(tx, row, { exit_code: null, reason, blocked_hosts: [] });
    });
  }
}

const isCutOffHook = ({ state, writes, tool }: Job): boolean =>
  state === "running" && writes === 1 && tool.startsWith(`${AGENT_PREFIX}.`);

async function stageWhatWasLeft(parts: RecoveryParts, { plan: id, started_ms }: WrapRow): Promise<void> {
  const { store, stages } = parts;
  const plan = store.plans.get(id);
  const last = store.stages.checkpoints(id).at(-1)?.tool;
  // A rollback has stopped the program, and staged all that it wrote.
  if (plan.ended_ms !== null || last === "plan.rollback") return;
  const [stage, projection] = [stages.of(plan), stages.leftProjection(plan)];
  if (!stage || !projection) return;
  if (started_ms < Date.now() - uptime() * 1000)
    throw new Error("the machine went down, so files that were not yet staged may be torn");
  if (last === "plan.merge") throw new Error("a merge was under way, which they could have taken back");
  const view = new Baseline(stage.tree.workspace, started_ms);
  await store.commit((tx) => addCheckpoint(tx, { plan: id, id: newId("chk"), tool: "wrap.recovery" }));
  await projection.adopt(stage.tree, view);
  await stageLastingWrites(parts, { plan, stage, projection, view, areRunning: false });
  // A hook that was cut off has let nothing run, so its checkpoint belongs after these writes.
  await store.commit((tx) => {
    for (const job of tx.jobs.open.where((it) => it.plan === id && isCutOffHook(it)))
      stages.checkpoint(tx, job);
  });
}
