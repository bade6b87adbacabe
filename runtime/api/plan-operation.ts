import type { PlanOperation } from "../plans/operations.ts";
import type { Result } from "../protocol/methods.ts";
import { type Caller, planFor } from "./caller.ts";
import type { Services } from "./services.ts";
import { planView } from "./views.ts";

export async function requestOperation(
  { store, policies, operations }: Pick<Services, "store" | "policies" | "operations">,
  caller: Caller,
  id: string,
  operation: PlanOperation,
): Promise<Result<"plan.apply"> & Result<"plan.rollback">> {
  planFor(store, caller, id);
  const { approval, stopped_processes, applied, checkpoint } = await operations.request(
    id,
    operation,
    caller.session === undefined ? "operator" : "agent",
  );
  return {
    ...planView(store, policies, store.plans.get(id)),
    approval: approval?.id,
    applied,
    checkpoint,
    stopped_processes: stopped_processes.length > 0 ? stopped_processes : undefined,
  };
}
