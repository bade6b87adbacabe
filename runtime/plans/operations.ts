import { RequestError } from "../base/errors.ts";
import type { Authority, OperationGate } from "../gate/operation-gate.ts";
import type { JobControl } from "../jobs/job-control.ts";
import type { Applied } from "../protocol/applies.ts";
import type { RollbackPreview } from "../protocol/story.ts";
import type { Store } from "../store/store.ts";
import type { Approval } from "../store/tables/approvals.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import type { Applier } from "./apply.ts";
import type { ApplyRequest } from "./apply-contents.ts";
import { type PlanPrograms, showStageAfter } from "./plan-programs.ts";
import type { PreparedOperation } from "./prepared-operation.ts";
import { readyPlan } from "./ready-plan.ts";
import type { Restaging } from "./restaging.ts";
import { prepareRollback, previewRollback, type RollbackRequest } from "./rollback.ts";
import type { Stages } from "./stages.ts";

export type PlanOperation = ({ kind: "apply" } & ApplyRequest) | ({ kind: "rollback" } & RollbackRequest);

interface OperationParts {
  store: Store;
  stages: Stages;
  applier: Applier;
  restaging: Restaging;
  gate: OperationGate;
  runtime: JobControl;
  programs: PlanPrograms;
}

export interface OperationResult {
  /** The approval that the operation waits for. Without one, it is done. */
  approval: Approval | undefined;
  stopped_processes: string[];
  applied: Applied | undefined;
  checkpoint: string | undefined;
}

interface Stopping {
  stopped: string[];
  /** The stage is just as a person reviewed it. What the processes write as they end is then left out. */
  isAsReviewed?: boolean | undefined;
}

/** Rollback and apply. Each is prepared, put to the gate, and then done, all under the plan's lock. */
export class PlanOperations {
  readonly #parts: OperationParts;

  constructor(parts: OperationParts) {
    this.#parts = parts;
  }

  async request(planId: string, operation: PlanOperation, authority: Authority): Promise<OperationResult> {
    const { store, stages, runtime } = this.#parts;
    const result = await stages.lock.hold(planId, async () => {
      const stopping = await this.#stopProcessesFor(planId, operation, authority);
      const prepared = await this.#prepareAfterStopping(planId, operation, stopping);
      const approval = await this.#attempt(planId, operation, authority, prepared);
      return {
        approval,
        stopped_processes: stopping.stopped,
        applied: approval ? undefined : prepared.applied,
        checkpoint: approval ? undefined : prepared.checkpoint,
      };
    });
    const plan = store.plans.get(planId);
    if (plan.ended_ms !== null) await runtime.release(plan);
    return result;
  }

  previewRollback(plan: Plan, checkpoint: string): Promise<RollbackPreview> {
    return previewRollback(this.#parts, plan, checkpoint);
  }

  /** Carries out the operation that an approval was asked for. If that fails before it begins, the approval stays pending. */
  approve({ id, plan, kind, input }: Approval, reason: string | null): Promise<OperationResult> {
    const { checkpoint, scope } = JSON.parse(input) as { checkpoint: string; scope?: ApplyRequest };
    const operation: PlanOperation = kind === "apply" ? { ...scope, kind } : { kind: "rollback", checkpoint };
    return this.request(plan, operation, { approval: id, reason });
  }

  /** Background processes are stopped only for an operation that is about to be done, and not for one that asks or conflicts. */
  async #stopProcessesFor(planId: string, operation: PlanOperation, authority: Authority): Promise<Stopping> {
    const { store, gate, programs } = this.#parts;
    if (!programs.hasProcesses(planId)) return { stopped: [] };
    const { kind } = operation;
    // While a process writes its log, no digest holds for long. A person gets one that does only once it is stopped.
    const ignoresDigest = operation.kind === "apply" && authority === "operator";
    const { covers, digests, needsPerson } = await this.#prepare(
      planId,
      ignoresDigest ? { ...operation, digest: undefined } : operation,
    );
    const approved =
      typeof authority === "object" ? store.approvals.pendingOperation(planId, kind) : undefined;
    const asksAgain = kind === "rollback" && typeof authority === "object" && approved?.covers !== covers;
    if (asksAgain || !gate.wouldAllow(store, store.plans.get(planId), { kind, authority, needsPerson }))
      return { stopped: [] };
    const reason = `the plan was to be ${kind === "apply" ? "applied" : "rolled back"}`;
    const isAsReviewed =
      operation.kind === "apply" && digests?.includes(approved?.covers ?? operation.digest ?? "");
    return { stopped: await programs.stopAllOf(planId, reason), isAsReviewed };
  }

  /** A refusal that comes after processes were stopped must tell of them. */
  async #prepareAfterStopping(
    planId: string,
    operation: PlanOperation,
    { stopped, isAsReviewed }: Stopping,
  ): Promise<PreparedOperation> {
    try {
      return await this.#prepare(planId, operation, !isAsReviewed);
    } catch (error) {
      if (stopped.length === 0 || !(error instanceof RequestError)) throw error;
      const reason = `${error.message} The plan's background processes have been stopped, and change nothing more: ${stopped.join(", ")}.`;
      const { store } = this.#parts;
      // The event also makes an open page fetch the final diff.
      if (operation.kind === "apply")
        store.note("plan.apply_failed", subjectOfPlan(store.plans.get(planId)), { reason });
      throw new RequestError(error.kind, reason);
    }
  }

  async #prepare(planId: string, operation: PlanOperation, catchesUp = true): Promise<PreparedOperation> {
    const { store, applier, programs } = this.#parts;
    readyPlan(store, planId);
    if (catchesUp) await programs.catchUp(planId, true);
    const plan = readyPlan(store, planId);
    return operation.kind === "apply"
      ? applier.prepare(plan, operation)
      : prepareRollback(this.#parts, plan, operation);
  }

  async #attempt(
    planId: string,
    operation: PlanOperation,
    authority: Authority,
    prepared: PreparedOperation,
  ): Promise<Approval | undefined> {
    const { store, gate, programs } = this.#parts;
    const { covers, needsPerson } = prepared;
    const shown = authority === "operator" ? "" : JSON.stringify(await prepared.describe());
    const request = { kind: operation.kind, authority, covers, needsPerson, shown };
    const ruling = await store.commit((tx) => {
      // The plan is read again, since it may have been closed while the operation was prepared.
      const ruling = gate.rule(tx, readyPlan(tx, planId), request);
      if (ruling.verdict === "allow") prepared.begin(tx);
      return ruling;
    });
    if (ruling.verdict === "deny") throw ruling.error;
    if (ruling.verdict === "ask") return ruling.approval;
    await prepared.finish?.();
    const done = operation.kind === "rollback" ? "The plan was rolled back." : "The changes were applied.";
    if (store.plans.get(planId).ended_ms === null) await showStageAfter(done, programs, planId);
    return undefined;
  }
}
