import { diffOf, withConflicts } from "../plans/diff.ts";
import { type Handlers, planFor } from "./caller.ts";

export const diffHandlers = {
  "plan.diff": async ({ store, changes: planChanges, transfers, processes }, caller, { id, path }) => {
    await processes.catchUp(planFor(store, caller, id).id);
    const plan = planFor(store, caller, id);
    const changes = await planChanges.of(plan);
    const [diff, conflicts] = await Promise.all([
      diffOf(changes, path),
      transfers.conflictsOf(plan, changes.fileChanges),
    ]);
    return withConflicts(diff, changes, conflicts);
  },
} satisfies Partial<Handlers>;
