import { isoTime } from "../base/time.ts";
import { diffOf, withConflicts } from "../plans/diff.ts";
import type { PlanOperation } from "../plans/operations.ts";
import type { Result } from "../protocol/methods.ts";
import { type Caller, type Handlers, planFor } from "./caller.ts";
import type { Services } from "./services.ts";
import { planView } from "./views.ts";

async function request(
  { store, policies, operations }: Pick<Services, "store" | "policies" | "operations">,
  caller: Caller,
  id: string,
  operation: PlanOperation,
): Promise<Result<"plan.apply">> {
  planFor(store, caller, id);
  const { approval, stopped_processes } = await operations.request(
    id,
    operation,
    caller.session === undefined ? "operator" : "agent",
  );
  return {
    ...planView(store, policies, store.plans.get(id)),
    approval: approval?.id,
    stopped_processes: stopped_processes.length > 0 ? stopped_processes : undefined,
  };
}

export const stageHandlers = {
  "plan.diff": async ({ store, stages, transfers, processes }, caller, { id, path }) => {
    await processes.catchUp(planFor(store, caller, id).id);
    const plan = planFor(store, caller, id);
    const changes = stages.changesOf(plan);
    const [diff, conflicts] = await Promise.all([
      diffOf(changes, path),
      transfers.conflictsOf(plan, changes.fileChanges),
    ]);
    return withConflicts(diff, changes, conflicts);
  },

  "plan.checkpoints": ({ store }, caller, { id: plan }) => {
    const rows = store.stages.checkpoints(planFor(store, caller, plan).id);
    return {
      checkpoints: rows.map(({ id, job, tool, created_ms }) => ({
        id,
        job,
        tool,
        created_at: isoTime(created_ms),
      })),
    };
  },

  "plan.rollback": (services, caller, { id, checkpoint }) =>
    request(services, caller, id, { kind: "rollback", checkpoint }),
  "plan.apply": (services, caller, { id, digest }) =>
    request(services, caller, id, { kind: "apply", digest }),

  "plan.restore": async ({ store, policies, stages, transfers }, caller, { id, give_up }) => {
    await stages.lock.hold(planFor(store, caller, id).id, () => transfers.restore(id, give_up));
    return planView(store, policies, store.plans.get(id));
  },

  "plan.undo": async ({ store, policies, applier }, caller, { id }) => {
    await applier.undo(planFor(store, caller, id).id);
    return planView(store, policies, store.plans.get(id));
  },
} satisfies Partial<Handlers>;
