import { isoTime } from "../base/time.ts";
import { type Handlers, planFor } from "./caller.ts";
import { requestOperation } from "./plan-operation.ts";

export const revisionHandlers = {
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
    requestOperation(services, caller, id, { kind: "rollback", checkpoint }),

  "plan.merge": () => {
    throw new Error("not built yet");
  },
} satisfies Partial<Handlers>;
