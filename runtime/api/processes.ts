import { type Handlers, planFor } from "./caller.ts";

export const processHandlers = {
  "process.list": ({ store, processes }, caller, { plan }) => ({
    processes: processes.list(planFor(store, caller, plan).id),
  }),
  "process.output": ({ processes }, _, { id, offset }) => processes.outputForOperator(id, offset),
  "process.stop": ({ processes }, _, { id }) => processes.stopForOperator(id),
} satisfies Partial<Handlers>;
