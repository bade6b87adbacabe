import { shown } from "../../sandbox/files/tree/paths.ts";
import { LIMITS } from "../base/limits.ts";
import { isoTime } from "../base/time.ts";
import { mergePlan } from "../plans/merge.ts";
import { type Handlers, planFor } from "./caller.ts";
import { requestOperation } from "./plan-operation.ts";
import { planView } from "./views.ts";

export const revisionHandlers = {
  "plan.checkpoints": ({ store }, caller, { id: plan, all }) => {
    const rows = store.stages
      .checkpoints(planFor(store, caller, plan).id)
      .filter((it) => all || it.tool !== "plan.rollback");
    return {
      checkpoints: rows.map(({ id, job, tool, created_ms }) => ({
        id,
        job,
        tool,
        created_at: isoTime(created_ms),
      })),
    };
  },

  "plan.rollback": (services, caller, { id, checkpoint, as_of }) =>
    requestOperation(services, caller, id, { kind: "rollback", checkpoint, as_of }),

  "plan.merge": async ({ store, policies, stages, changes, transfers, processes }, caller, params) => {
    const { id } = planFor(store, caller, params.id);
    const { merged, unresolved, ...result } = await mergePlan(
      { store, stages, changes, transfers, programs: processes },
      { ...params, isByAgent: caller.session !== undefined },
    );
    return {
      ...planView(store, policies, store.plans.get(id)),
      ...result,
      merged: merged.slice(0, LIMITS.list_entries).map(shown),
      merged_count: merged.length,
      unresolved: unresolved.slice(0, LIMITS.list_entries).map(shown),
      unresolved_count: unresolved.length,
    };
  },
} satisfies Partial<Handlers>;
