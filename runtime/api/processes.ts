import { type Handlers, planFor } from "./caller.ts";

export const processHandlers = {
  "process.list": ({ store, processes }, caller, { plan }) => ({
    processes: processes.list(planFor(store, caller, plan).id),
  }),
  "process.stop": ({ processes }, _, { id }) => processes.stopForOperator(id),
} satisfies Partial<Handlers>;
