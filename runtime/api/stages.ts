import { isoTime } from "../base/time.ts";
import type { Core } from "../open.ts";
import { undo } from "../plans/apply.ts";
import { changesOf, diffOf } from "../plans/diff.ts";
import { type Operation, operate } from "../plans/operations.ts";
import { restore } from "../plans/transfers.ts";
import type { Result } from "../protocol/methods.ts";
import { type Caller, type Handlers, planFor } from "./caller.ts";
import { planView } from "./views.ts";

async function request(
  core: Core,
  caller: Caller,
  id: string,
  operation: Operation,
): Promise<Result<"plan.apply">> {
  planFor(core, caller, id);
  const approval = await operate(core, id, operation, caller.session === undefined ? "operator" : "agent");
  return { ...planView(core, core.store.plans.get(id)), approval: approval?.id };
}

export const stageHandlers = {
  "plan.diff": (core, caller, { id, path }) => diffOf(changesOf(core, planFor(core, caller, id)), path),

  "plan.checkpoints": (core, caller, { id: plan }) => {
    const rows = core.store.stages.checkpoints(planFor(core, caller, plan).id);
    return {
      checkpoints: rows.map(({ id, job, tool, created_ms }) => ({
        id,
        job,
        tool,
        created_at: isoTime(created_ms),
      })),
    };
  },

  "plan.rollback": (core, caller, { id, checkpoint }) =>
    request(core, caller, id, { kind: "rollback", checkpoint }),
  "plan.apply": (core, caller, { id, digest }) => request(core, caller, id, { kind: "apply", digest }),

  "plan.restore": async (core, caller, { id, give_up }) => {
    await core.stages.exclusively(planFor(core, caller, id).id, () => restore(core, id, give_up));
    return planView(core, core.store.plans.get(id));
  },

  "plan.undo": async (core, caller, { id }) => {
    await undo(core, planFor(core, caller, id).id);
    return planView(core, core.store.plans.get(id));
  },
} satisfies Partial<Handlers>;
