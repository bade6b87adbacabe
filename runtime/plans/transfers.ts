// The only code that changes the user's files. A transfer is recorded before it begins, so that a crash can be taken back.

import { ConflictError, Transfer } from "../../sandbox/files/apply/transfer.ts";
import type { FileChange } from "../../sandbox/files/changes/changes.ts";
import { reversed } from "../../sandbox/files/changes/file-changes.ts";
import { isWithin, listed } from "../../sandbox/files/tree/paths.ts";
import { messageOf, RequestError } from "../base/errors.ts";
import type { Core } from "../open.ts";
import type { Plan } from "../store/tables/plans.ts";
import { subjectOfPlan } from "./plans.ts";

export type Direction = "apply" | "undo";

/** The user may be moving files under a restore, and a second look finds them at rest. */
const RESTORE_TRIES = 3;

export function transferOf(
  { stages }: Core,
  plan: Plan,
  steps: FileChange[],
  direction: Direction,
): Transfer {
  return new Transfer(direction === "apply" ? steps : reversed(steps), {
    root: plan.workspace ?? "",
    blobs: stages.undoBlobs(plan.id),
    ownerAccess: stages.ownerAccess,
    tag: plan.id,
    opened: stages.openedFolders(plan.id),
  });
}

function refusalOf(direction: Direction, error: unknown): RequestError {
  if (!(error instanceof ConflictError))
    return new RequestError(
      "conflict",
      `The ${direction} failed, and nothing was changed: ${messageOf(error)}`,
    );
  const [since, remedy] =
    direction === "apply"
      ? [
          "read or changed",
          "Put them back as they were, or roll the plan back and have it read them again and redo its work.",
        ]
      : ["changed", "Put them back as the apply left them."];
  return new RequestError(
    "conflict",
    `These were changed in the workspace since the plan ${since} them: ${error.message}. Nothing was done. ${remedy}`,
  );
}

export async function assertNoConflict(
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

interface Work {
  transfer: Transfer;
  ready?: Promise<void>;
  /** Inside the commit that ends the transfer. If it throws, the transfer is taken back. */
  record(): void;
}

export async function carryOut(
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
    const cause = refusalOf(direction, error).message;
    const reason = hasBegun ? cause + (await takeBack(core, plan, direction, transfer)) : cause;
    await abandon(core, plan, direction, reason);
    throw new RequestError("conflict", reason);
  }
}

/** Gives a sentence on what was left as the user has changed it, if anything was. If it fails, everyone is told. */
async function takeBack(core: Core, plan: Plan, direction: Direction, transfer: Transfer): Promise<string> {
  for (let tries = 1; ; tries++) {
    try {
      const left = await transfer.revert();
      return left.length === 0
        ? ""
        : ` You changed these meanwhile, so they were left, and may hold changes of the ${direction}: ${listed(left)}.`;
    } catch (err) {
      if (tries < RESTORE_TRIES) continue;
      const reason = `An ${direction} was cut off, and the files could not be restored (${messageOf(err)}). ${plan.workspace} may be half changed. Mend the cause, then: toolward plan restore ${plan.id}`;
      core.stages.unrestored.set(plan.id, reason);
      core.log.error({ err, plan: plan.id }, reason);
      core.note("plan.restore_failed", subjectOfPlan(plan), { result: "warning", reason });
      throw new RequestError("conflict", reason);
    }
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
  stages.unrestored.delete(plan.id);
  if (direction === "apply") await stages.removeUndo(plan.id);
}

/** Takes back a transfer that was cut off or, with `giveUp`, accepts the files as they are. No other may be under way. */
export async function restore(core: Core, id: string, giveUp = false): Promise<void> {
  const { store } = core;
  const plan = store.plans.get(id);
  const state = store.stages.transfers().find((transfer) => transfer.plan === id)?.state ?? "applied";
  if (state === "applied") throw new RequestError("conflict", `The plan ${id} has no files to restore.`);
  const direction = state === "applying" ? "apply" : "undo";
  const transfer = transferOf(core, plan, store.stages.transferSteps(id) ?? [], direction);
  const reason = giveUp
    ? `The ${direction} was cut off, and the operator has chosen to leave the files as they are.`
    : `The ${direction} was cut off, and has been taken back.${await takeBack(core, plan, direction, transfer)}`;
  await abandon(core, plan, direction, reason);
}

/** At start. A restore that fails has said so, and does not keep the daemon from other work. */
export async function recoverTransfers(core: Core): Promise<void> {
  core.stages.ownerAccess.relock();
  for (const { plan, state } of core.store.stages.transfers())
    if (state !== "applied") await restore(core, plan).catch(() => {});
}

/** Nothing is applied to, or undone in, a workspace that is half changed. Throws unless it can be restored now. */
export async function restoreAround(core: Core, { workspace }: Plan): Promise<void> {
  for (const id of [...core.stages.unrestored.keys()]) {
    const other = core.store.plans.get(id).workspace ?? "";
    if (workspace !== null && (isWithin(other, workspace) || isWithin(workspace, other)))
      await restore(core, id);
  }
}
