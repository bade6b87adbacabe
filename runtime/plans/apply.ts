// A plan's apply, and its undo.
import { listed } from "../../sandbox/files/tree/paths.ts";
import { RequestError } from "../base/errors.ts";
import type { Core } from "../open.ts";
import type { Plan } from "../store/tables/plans.ts";
import { changesOf, diffOf, digestOf } from "./diff.ts";
import type { Prepared } from "./operations.ts";
import { endPlan, subjectOfPlan } from "./plans.ts";
import { assertNoConflict, carryOut, restoreAround, transferOf } from "./transfers.ts";

const DAY_MS = 86_400_000;

export async function prepareApply(
  core: Core,
  plan: Plan,
  seenDigest: string | undefined,
): Promise<Prepared> {
  const { store, stages } = core;
  const [waiting] = store.jobs.open.where((job) => job.plan === plan.id && job.writes === 1);
  if (waiting)
    throw new RequestError(
      "conflict",
      `The job ${waiting.id} has yet to change the plan's files. Wait for it, or cancel it.`,
    );
  const changes = changesOf(core, plan);
  const { steps, blobs } = changes;
  const covers = digestOf(steps);
  if (seenDigest !== undefined && seenDigest !== covers)
    throw new RequestError(
      "conflict",
      "The plan's changes are no longer those of that digest. Read its diff again.",
    );
  await restoreAround(core, plan);
  const transfer = transferOf(core, plan, steps, "apply");
  await assertNoConflict(core, plan, transfer, "apply");

  const conclude = (): void => {
    endPlan(core, store.plans.get(plan.id), "applied", "The plan was applied.", {
      files: plan.changed_files,
      digest: covers,
    });
    store.plans.update(plan.id, { phase: "apply" });
    // Applying nothing earns no trust.
    if (steps.length > 0) store.trackRecords.noteApplied(plan.project, 1);
  };
  if (steps.length === 0) return { covers, describe: () => diffOf(changes), begin: conclude };
  const marked = steps.filter((step) => step.changed_by_user).map(({ path }) => path);
  const message = `The user has changed these files, the agent has not read those changes, and the apply may drop them: ${listed(marked)}.`;
  return {
    covers,
    needsPerson: marked.length > 0 ? { rule: "changed_by_user", message } : undefined,
    describe: () => diffOf(changes),
    begin: () => store.stages.beginApply(plan.id, steps),
    async finish() {
      const hashes = steps
        .flatMap(({ from, to }) => [from, to])
        .flatMap((entry) => (entry?.type === "file" ? [entry.hash] : []));
      const record = (): void => {
        // A close, a cancel or a revoke does not wait for the lock, and what it has recorded stands.
        const { ended_ms, state } = store.plans.get(plan.id);
        if (ended_ms !== null) throw new Error(`the plan was ${state} meanwhile`);
        store.stages.setTransfer(plan.id, "applied");
        conclude();
      };
      const ready = stages.undoBlobs(plan.id).adopt(blobs, new Set(hashes));
      await carryOut(core, plan, "apply", { transfer, ready, record });
    },
  };
}

export function undo(core: Core, id: string): Promise<void> {
  const { store, stages } = core;
  return stages.exclusively(id, async () => {
    const plan = store.plans.get(id);
    if (plan.state !== "applied")
      throw new RequestError(
        "conflict",
        `The plan ${id} is ${plan.state}; only an applied plan can be undone.`,
      );
    const steps = store.stages.transferSteps(id);
    if (!steps)
      throw new RequestError(
        "conflict",
        `The plan ${id} changed no files, or was applied more than undo_days ago.`,
      );
    await restoreAround(core, plan);
    const transfer = transferOf(core, plan, steps, "undo");
    await assertNoConflict(core, plan, transfer, "undo");
    await store.commit(() => {
      store.stages.setTransfer(id, "undoing");
      store.audit.append("plan.undo_admitted", subjectOfPlan(plan), {
        guard_name: "operator",
        result: "allowed",
      });
    });
    const record = (): void => {
      store.stages.setTransfer(id);
      store.plans.update(id, { state: "undone" });
      store.trackRecords.noteApplied(plan.project, -1);
      store.audit.append("plan.undone", subjectOfPlan(plan));
    };
    await carryOut(core, plan, "undo", { transfer, record });
    await stages.removeUndo(id);
  });
}

export async function expireUndo({ store, stages, config }: Core): Promise<void> {
  await stages.exclusively(undefined, async () => {
    for (const { plan, state, applied_ms } of store.stages.transfers()) {
      if (state !== "applied" || Date.now() - applied_ms < config.undo_days * DAY_MS) continue;
      await store.commit(() => store.stages.setTransfer(plan));
      await stages.removeUndo(plan);
    }
  });
}
