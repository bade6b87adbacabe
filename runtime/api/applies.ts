import { type Handlers, planFor } from "./caller.ts";
import { requestOperation } from "./plan-operation.ts";
import { planView } from "./views.ts";

export const applyHandlers = {
  "plan.apply": (services, caller, { id, ...request }) =>
    requestOperation(services, caller, id, { ...request, kind: "apply" }),

  "plan.restore": async ({ store, policies, stages, transfers }, caller, { id, give_up }) => {
    await stages.lock.hold(planFor(store, caller, id).id, () => transfers.restore(id, give_up));
    return planView(store, policies, store.plans.get(id));
  },

  "plan.applies": ({ store, undoer }, caller, { id }) => undoer.standing(planFor(store, caller, id).id),

  "plan.undo": async ({ store, policies, undoer }, caller, { id, apply }) => {
    const { undone, stopped_processes } = await undoer.undo(planFor(store, caller, id).id, apply);
    return {
      ...planView(store, policies, store.plans.get(id)),
      undone,
      stopped_processes: stopped_processes.length > 0 ? stopped_processes : undefined,
    };
  },
} satisfies Partial<Handlers>;
