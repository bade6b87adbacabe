import { collectPaced } from "../../sandbox/base/paced.ts";
import { listed } from "../../sandbox/files/tree/paths.ts";
import { RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { JobControl } from "../jobs/job-control.ts";
import type { Applied } from "../protocol/applies.ts";
import type { Store, Transaction } from "../store/store.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import { type ApplyContents, type ApplyRequest, contentsOfApply, countFiles } from "./apply-contents.ts";
import { endPlan } from "./end.ts";
import type { ChangeReader } from "./plan-changes.ts";
import type { PlanCommits } from "./plan-commits.ts";
import type { PreparedOperation } from "./prepared-operation.ts";
import type { Restaging } from "./restaging.ts";
import { SeenAfterTransfer } from "./seen-after-transfer.ts";
import type { Stages } from "./stages.ts";
import type { RecordedTransfer, Transfers } from "./transfers.ts";

interface ApplierParts {
  store: Store;
  stages: Stages;
  changes: ChangeReader;
  commits: PlanCommits;
  transfers: Transfers;
  restaging: Restaging;
  runtime: JobControl;
}

interface Ending {
  /** That of the apply's event. */
  context: object;
  /** For an apply that ends the plan: the working files that all its applies have changed, as its diff then shows them. */
  changed_files: number;
}

/** An apply of all of a plan, of a part of it, or as a branch. */
export class Applier {
  readonly #parts: ApplierParts;

  constructor(parts: ApplierParts) {
    this.#parts = parts;
  }

  /** Throws if the apply would conflict with the workspace, or is not the one of the request's digest. */
  async prepare(plan: Plan, request: ApplyRequest): Promise<PreparedOperation> {
    const { store, changes, commits, transfers } = this.#parts;
    const [waiting] = store.jobs.open.where((job) => job.plan === plan.id && job.writes === 1);
    if (waiting)
      throw new RequestError(
        "conflict",
        `The job ${waiting.id} has yet to change the plan's files. Wait for it, or cancel it.`,
      );
    const contents = await contentsOfApply(plan, await changes.of(plan), request, commits);
    if (!contents.endsPlan && store.transfers.of(plan.id).length >= LIMITS.partial_applies)
      throw new RequestError(
        "limit_exceeded",
        `A plan can be applied in part ${LIMITS.partial_applies} times. Apply the rest of it at once.`,
      );
    const { covers, digests, describe, branches } = contents;
    const steps = await transfers.check(plan, contents.fileChanges, "apply");
    const marked = await collectPaced(steps, ({ path, changed_by_user }) => changed_by_user && path);
    const message = `The user has changed these files, the agent has not read those changes, and the apply may drop them: ${listed(marked)}.`;
    const dropped = `This may have dropped changes of yours that the agent had not read, in: ${listed(marked)}`;
    const applied: Applied = {
      files: await countFiles(steps),
      branches: branches.map(({ name }) => name),
      warnings: contents.warnings.concat(marked.length > 0 ? dropped : []),
    };
    const ending: Ending = {
      context: contextOf(contents, applied),
      changed_files: contents.endsPlan ? await countFiles(await changes.withApplied(plan, steps)) : 0,
    };
    const prepared = { covers, digests, describe, applied };
    if (steps.length + branches.length === 0 && contents.endsPlan)
      return { ...prepared, begin: (tx) => this.#endAsApplied(tx, plan, ending) };

    let id = 0;
    return {
      ...prepared,
      needsPerson: marked.length > 0 ? { rule: "changed_by_user", message } : undefined,
      begin(tx) {
        id = tx.transfers.add(plan.id, branches);
      },
      finish: () => this.#carryOut({ id, plan, steps }, contents, ending),
    };
  }

  async #carryOut(transfer: RecordedTransfer, contents: ApplyContents, ending: Ending): Promise<void> {
    const { store, stages, transfers, restaging } = this.#parts;
    const { id, plan, steps } = transfer;
    let seen: SeenAfterTransfer | undefined;
    await transfers.apply(transfer, contents.blobs, async () => {
      seen = await SeenAfterTransfer.ofApply(store, plan, steps, stages.of(plan)?.tree.changes);
      const rest = contents.endsPlan ? undefined : await restaging.afterApply(plan, steps);
      return (tx) => {
        // A close, a cancel or a revoke does not wait for the lock, and what it has recorded stands.
        const { ended_ms, state } = tx.plans.get(plan.id);
        if (ended_ms !== null) throw new Error(`the plan was ${state} meanwhile`);
        seen?.noteFirst(tx);
        if (rest) {
          stages.record(tx, rest);
          tx.transfers.update(id, "applied", { revision: tx.plans.get(plan.id).revision });
          tx.audit.append("plan.partly_applied", subjectOfPlan(plan), { context: ending.context });
        } else {
          tx.transfers.update(id, "applied");
          tx.trackRecords.noteApplied(plan.project, 1);
          this.#endAsApplied(tx, plan, ending);
        }
      };
    });
    await seen?.noteRest(store);
  }

  #endAsApplied(tx: Transaction, plan: Plan, { context, changed_files }: Ending): void {
    endPlan(tx, this.#parts.runtime, plan, { state: "applied", reason: "The plan was applied.", context });
    tx.plans.update(plan.id, { phase: "apply", changed_files });
  }
}

const contextOf = ({ covers, warnings }: ApplyContents, { files, branches }: Applied): object => ({
  files,
  digest: covers,
  branches: branches.length > 0 ? branches : undefined,
  warnings: warnings.length > 0 ? warnings : undefined,
});
