import { setTimeout as sleep } from "node:timers/promises";
import { newId } from "../base/ids.ts";
import { addCheckpoint } from "../plans/checkpoints.ts";
import type { PlanPrograms } from "../plans/plan-programs.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { WrapRow } from "../store/tables/wraps.ts";

/** A client with hooks needs these only while one command of its runs for long. */
const FIRST_WAIT_MS = { timed: 2000, hooks: 60_000 };
const LONGEST_WAIT_MS = 600_000;
/** Each checkpoint keeps a copy of every changed file, so a log that grows all night must not get thousands. */
const GROWTH = 1.1;
/** A look at a large plan's files takes at most this share of the time. */
const BUSY_SHARE = 0.05;

interface CheckpointParts {
  store: Store;
  processes: PlanPrograms;
}

/** Takes a checkpoint if the plan's files have changed since its last one, and says whether it did. Never rejects. */
export async function checkpointIfChanged(
  { store, processes }: CheckpointParts,
  plan: string,
): Promise<boolean> {
  await processes.catchUp(plan);
  const isDue = (): boolean => {
    const { revision, ended_ms } = store.plans.get(plan);
    return ended_ms === null && revision !== (store.stages.checkpoints(plan).at(-1)?.revision ?? 0);
  };
  const take = (tx: Transaction): boolean => {
    if (!isDue()) return false;
    addCheckpoint(tx, { plan, id: newId("chk"), tool: "wrap.timer" });
    return true;
  };
  // If the commit fails, the next look tries again.
  return store.commit(take).catch(() => false);
}

/** Goes on until the signal aborts. */
export async function checkpointByTime(
  parts: CheckpointParts,
  { plan, checkpoints }: WrapRow,
  signal: AbortSignal,
): Promise<void> {
  let [wait_ms, took_ms] = [FIRST_WAIT_MS[checkpoints], 0];
  for (;;) {
    const pause_ms = Math.min(Math.max(wait_ms, took_ms / BUSY_SHARE), LONGEST_WAIT_MS);
    if (!(await sleep(pause_ms, true, { signal }).catch(() => false))) return;
    const started_ms = performance.now();
    if (await checkpointIfChanged(parts, plan)) wait_ms *= GROWTH;
    took_ms = performance.now() - started_ms;
  }
}
