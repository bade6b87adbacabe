// The only code that changes the user's files. A transfer is recorded before it begins, so that a crash can be taken back.
import type { Step } from "../../sandbox/stage/changes.ts";
import { ConflictError, reversed, Transfer } from "../../sandbox/stage/transfer.ts";
import type { Core } from "../core.ts";
import { messageOf, RequestError } from "../errors.ts";
import { endPlan, subjectOfPlan } from "../plans.ts";
import type { Plan } from "../store/plans.ts";
import { changesOf, diffOf, digestOf } from "./diff.ts";
import type { Prepared } from "./operations.ts";

type Direction = "apply" | "undo";

const DAY_MS = 86_400_000;

function transferOf({ stages }: Core, plan: Plan, steps: Step[], direction: Direction): Transfer {
  return new Transfer(
    plan.workspace ?? "",
    stages.undoBlobs(plan.id),
    direction === "apply" ? steps : reversed(steps),
    plan.id,
    stages.openedFolders(plan.id),
  );
}

function refusalOf(direction: Direction, error: unknown): RequestError {
  if (!(error instanceof ConflictError))
    return new RequestError(
      "conflict",
      `The ${direction} failed, and nothing was changed: ${messageOf(error)}`,
    );
  const remedy =
    direction === "apply"
      ? "Put them back as they were, or roll the plan back and have it redo its work."
      : "Put them back as the apply left them.";
  return new RequestError(
    "conflict",
    `These were changed in the workspace since the plan changed them: ${error.message}. Nothing was done. ${remedy}`,
  );
}

async function assertNoConflict(
  core: Core,
  plan: Plan,
  transfer: Transfer,
  direction: Direction,
): Promise<void> {
  await transfer.check().catch((error: unknown) => {
    const refusal = refusalOf(direction, error);
    core.note(`plan.${direction}_failed`, subjectOfPlan(plan), { reason: refusal.message });
    throw refusal;
  });
}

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
  return {
    covers,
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

interface Work {
  transfer: Transfer;
  ready?: Promise<void>;
  /** Inside the commit that ends the transfer. If it throws, the transfer is taken back. */
  record(): void;
}

async function carryOut(
  core: Core,
  plan: Plan,
  direction: Direction,
  { transfer, ready, record }: Work,
): Promise<void> {
  let hasBegun = false;
  try {
    await ready;
    hasBegun = true;
    await transfer.carryOut();
    await core.store.commitEventually(record);
  } catch (error) {
    const refusal = refusalOf(direction, error);
    if (hasBegun && !(error instanceof ConflictError)) {
      await transfer.revert().catch((second: unknown) => {
        const causes = `The ${direction} failed (${messageOf(error)}), and could not be taken back (${messageOf(second)}).`;
        throw new RequestError(
          "conflict",
          `${causes} The workspace may be half changed. Mend the cause and restart the daemon, which tries again.`,
        );
      });
    }
    await abandon(core, plan, direction, refusal.message);
    throw refusal;
  }
}

async function abandon(
  { store, stages }: Core,
  plan: Plan,
  direction: Direction,
  reason: string,
): Promise<void> {
  await store.commitEventually(() => {
    store.stages.setTransfer(plan.id, direction === "undo" ? "applied" : undefined);
    store.audit.append(`plan.${direction}_failed`, subjectOfPlan(plan), { reason });
  });
  if (direction === "apply") await stages.removeUndo(plan.id);
}

/** At start: takes back each apply and undo that a crash cut off. */
export async function recoverTransfers(core: Core): Promise<void> {
  const { store } = core;
  for (const { plan: id, state } of store.stages.transfers().filter(({ state }) => state !== "applied")) {
    const plan = store.plans.get(id);
    const direction = state === "applying" ? "apply" : "undo";
    try {
      await transferOf(core, plan, store.stages.transferSteps(id) ?? [], direction).revert();
      await abandon(
        core,
        plan,
        direction,
        `The daemon stopped during the ${direction}, which was taken back.`,
      );
    } catch (err) {
      core.log.error(
        { err, plan: id },
        `could not take back an interrupted ${direction}; the next start tries again`,
      );
    }
  }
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
