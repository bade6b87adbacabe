import { shown } from "../../sandbox/files/tree/paths.ts";
import { quote, RequestError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import type { Store } from "../store/store.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import { addCheckpoint } from "./checkpoints.ts";
import type { PreparedOperation } from "./prepared-operation.ts";
import type { Restaging } from "./restaging.ts";
import type { Stages } from "./stages.ts";

/** A rollback is one more revision, so later checkpoints still restore after it. It takes one of its own first. */
export async function prepareRollback(
  { store, stages, restaging }: { store: Store; stages: Stages; restaging: Restaging },
  plan: Plan,
  id: string,
): Promise<PreparedOperation> {
  const checkpoints = store.stages.checkpoints(plan.id);
  const checkpoint = checkpoints.find((it) => it.id === id);
  if (!checkpoint) throw new RequestError("not_found", `The plan has no checkpoint ${quote(id)}.`);
  const editsBack = await stages.editsBackTo(plan, checkpoint.revision);
  const edits = await restaging.rebase(plan, checkpoint.revision, editsBack);
  const revision = await stages.prepareRevision(plan.id, edits);
  const { job, tool } = checkpoint;
  const latest = checkpoints.at(-1) ?? checkpoint;
  const firstUndone = checkpoints.slice(checkpoints.indexOf(checkpoint)).find((it) => it.job !== "");
  const taken = newId("chk");

  return {
    checkpoint: taken,
    // It names the last attempt to be taken back, and not the revision, which moves whenever a server writes its log.
    covers: `${id} through ${latest.id} of ${latest.created_ms}`,
    describe: async () => ({
      checkpoint: id,
      before: { job, tool },
      paths: edits
        .slice(0, LIMITS.list_entries)
        .map(([path]) => shown(path))
        .sort(),
    }),
    begin(tx) {
      addCheckpoint(tx, { plan: plan.id, id: taken, tool: "plan.rollback" });
      stages.record(tx, revision);
      // The files have changed, so a call that failed is worth making again.
      tx.steps.forgetFailures(plan.id);
      tx.audit.append("plan.rolled_back", subjectOfPlan(plan), {
        context: { checkpoint: id, job: firstUndone?.job, paths: edits.length },
      });
    },
  };
}
