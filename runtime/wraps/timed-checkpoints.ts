import { setTimeout as sleep } from "node:timers/promises";
import { newId } from "../base/ids.ts";
import { addCheckpoint } from "../plans/checkpoints.ts";
import type { PlanPrograms } from "../plans/plan-programs.ts";
import type { Store } from "../store/store.ts";

const FIRST_WAIT_MS = 2000;
const LONGEST_WAIT_MS = 600_000;
/** Each checkpoint keeps a copy of every changed file, so a log that grows all night must not get thousands. */
const GROWTH = 1.1;
/** A look at a large plan's files takes at most this share of the time. */
const BUSY_SHARE = 0.05;

/** Until the signal aborts, takes a checkpoint whenever the plan's files have changed since the last one. */
export async function checkpointByTime(
  { store, processes }: { store: Store; processes: PlanPrograms },
  plan: string,
  signal: AbortSignal,
): Promise<void> {
  let { revision } = store.plans.get(plan);
  let [wait_ms, took_ms] = [FIRST_WAIT_MS, 0];
  for (;;) {
    const pause_ms = Math.min(Math.max(wait_ms, took_ms / BUSY_SHARE), LONGEST_WAIT_MS);
    if (!(await sleep(pause_ms, true, { signal }).catch(() => false))) return;
    const started_ms = performance.now();
    await processes.catchUp(plan);
    took_ms = performance.now() - started_ms;
    if (store.plans.get(plan).revision === revision) continue;
    wait_ms *= GROWTH;
    // If the commit fails, the next look tries again.
    revision = await store
      .commit((tx) => {
        if (tx.plans.get(plan).ended_ms === null)
          addCheckpoint(tx, { plan, id: newId("chk"), tool: "wrap.timer" });
        return tx.plans.get(plan).revision;
      })
      .catch(() => revision);
  }
}
