import { type Handlers, planFor } from "./caller.ts";
import { requestOperation } from "./plan-operation.ts";
import { planView } from "./views.ts";

export const applyHandlers = {
  "plan.apply": (services, caller, { id, digest }) =>
    requestOperation(services, caller, id, { kind: "apply", digest }),

  "plan.restore": async ({ store, policies, stages, transfers }, caller, { id, give_up }) => {
    await stages.lock.hold(planFor(store, caller, id).id, () => transfers.restore(id, give_up));
    return planView(store, policies, store.plans.get(id));
  },

  "plan.undo": async ({ store, policies, applier }, caller, { id }) => {
    await applier.undo(planFor(store, caller, id).id);
    return planView(store, policies, store.plans.get(id));
  },
} satisfies Partial<Handlers>;
