import type { Permit } from "../../sandbox/contract/permit.ts";
import type { ActivationEvents } from "../../sandbox/hosts/activation.ts";
import type { Store } from "../store/store.ts";

/** Records that a tool was started for a plan, and returns the means to record the rest of its life there. */
export function logActivation(store: Store, permit: Permit): ActivationEvents {
  const { session, plan, job, tool } = permit.terms;
  const context = { tool: tool.name, tool_version: tool.version };
  store.note("tool.activated", { session, plan, job }, { context });
  return {
    deactivating: (reason) =>
      store.commit((tx) => tx.audit.append("tool.deactivating", { session, plan }, { reason, context })),
    log: (reason) => store.note("tool.log", { session, plan }, { reason, context }),
    ended: (reason) => store.note("tool.deactivated", { session, plan }, { reason, context }),
  };
}
