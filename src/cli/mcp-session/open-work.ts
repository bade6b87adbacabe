import { LIMITS } from "../../../runtime/base/limits.ts";
import type { Client, Plan } from "../../client/index.ts";

const OPEN_STATES = ["queued", "running", "awaiting_approval"] as const;

/** The session's plans that have not ended, newest first. */
export async function livePlansOf(operator: Client, session: string): Promise<Plan[]> {
  const lists = await Promise.all(
    (["open", "paused"] as const).map((state) =>
      operator.call("plan.list", { session, state, limit: LIMITS.list_entries }),
    ),
  );
  return lists.flatMap(({ plans }) => plans).sort((a, b) => b.created_at.localeCompare(a.created_at));
}

/** Whether closing the plan would lose something: staged changes, an open job, or the operator's pause. */
export async function hasWork(operator: Client, { id, state }: Plan): Promise<boolean> {
  const { file_count, branches } = await operator.call("plan.diff", { id, fold: true });
  const open = await Promise.all(
    OPEN_STATES.map((state) => operator.call("job.list", { plan: id, state, limit: 1 })),
  );
  return state === "paused" || file_count > 0 || !!branches || open.some(({ jobs }) => jobs.length > 0);
}

/**
 * Ends a plan that has no work. One that has used any of its own limits stays open without its processes, since
 * a new plan would start those limits afresh.
 */
export async function putAway(operator: Client, { id, spent, guardrails }: Plan): Promise<void> {
  if (spent === 0 && guardrails.max_steps === null && guardrails.max_wall_clock_s === null)
    return void (await operator.call("plan.close", { id }));
  const { processes } = await operator.call("process.list", { plan: id });
  await Promise.all(processes.map((it) => operator.call("process.stop", { id: it.process })));
}
