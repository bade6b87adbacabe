import { RequestError } from "../base/errors.ts";
import type { Store } from "../store/store.ts";
import type { Plan } from "../store/tables/plans.ts";

/** Throws unless the plan is open and none of its jobs is changing its files. */
export function readyPlan(store: Store, id: string): Plan {
  const plan = store.plans.get(id);
  if (plan.ended_ms !== null) throw new RequestError("conflict", `The plan ${id} is ${plan.state}.`);
  const [writing] = store.jobs.open.where(
    (job) => job.plan === id && job.writes === 1 && job.state === "running",
  );
  if (writing)
    throw new RequestError(
      "conflict",
      `The job ${writing.id} is still changing the plan's files. Wait for it, or cancel it.`,
    );
  return plan;
}
