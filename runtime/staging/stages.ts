import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { Blobs } from "../../sandbox/stage/blobs.ts";
import type { Edit } from "../../sandbox/stage/changes.ts";
import { removeFolder } from "../../sandbox/stage/disk.ts";
import { OpenedFolders } from "../../sandbox/stage/opened-folders.ts";
import { Stage } from "../../sandbox/stage/stage.ts";
import { DiskTree } from "../../sandbox/workspace/tree.ts";
import type { Core } from "../core.ts";
import type { Job } from "../store/job.ts";
import type { Plan } from "../store/plans.ts";

/** The stages of the open plans, and what is kept of applied ones for an undo. */
export class Stages {
  readonly #core: Core;
  readonly #open = new Map<string, Stage>();
  readonly #turn = pLimit(1);
  #lockedPlan: string | undefined;

  constructor(core: Core) {
    this.#core = core;
  }

  /** Undefined for a plan without a workspace. */
  of({ id, workspace }: Plan): Stage | undefined {
    if (workspace === null) return undefined;
    let stage = this.#open.get(id);
    if (!stage) {
      const { home, machine, store } = this.#core;
      stage = new Stage(new DiskTree(workspace, home), this.#folder("stages", id), () =>
        machine.strategyFor(workspace),
      );
      for (const { edits } of store.stages.history(id)) stage.edit(edits);
      this.#open.set(id, stage);
    }
    return stage;
  }

  undoBlobs(plan: string): Blobs {
    return new Blobs(this.#folder("undo", plan));
  }

  openedFolders(plan: string): OpenedFolders {
    return new OpenedFolders(join(this.#folder("undo", plan), "opened-folders.json"));
  }

  /** Inside a commit, as a writing job starts. A checkpoint is only a number, since edits are never removed. */
  checkpoint(plan: Plan, job: Job): void {
    if (plan.workspace === null || this.#core.config.stage === "none") return;
    const id = job.id.replace(/^job/, "chk");
    this.#core.store.stages.putCheckpoint({
      plan: plan.id,
      id,
      job: job.id,
      tool: job.tool,
      revision: plan.revision,
      created_ms: Date.now(),
    });
  }

  /** Inside a commit. The blobs that the edits name must be on disk. */
  record(plan: Plan, edits: Edit[]): void {
    const { store } = this.#core;
    const stage = edits.length > 0 && plan.ended_ms === null ? this.of(plan) : undefined;
    if (!stage) return;
    const revision = plan.revision + 1;
    store.stages.addEdits(plan.id, revision, edits);
    const undo = stage.edit(edits);
    store.onRollback(() => stage.edit(undo));
    store.plans.update(plan.id, { revision, changed_files: stage.tree.changes.changedFiles });
  }

  /** No writing job of a locked plan starts. */
  isLocked(plan: string): boolean {
    return this.#lockedPlan === plan;
  }

  /** One at a time over all plans, since two of them may share a workspace. */
  exclusively<Result>(plan: string | undefined, work: () => Promise<Result>): Promise<Result> {
    return this.#turn(async () => {
      this.#lockedPlan = plan;
      try {
        return await work();
      } finally {
        this.#lockedPlan = undefined;
        this.#core.scheduler.wake();
      }
    });
  }

  /** Waits for the plan's rollback, apply or undo, if one is under way. */
  async unlocked(plan: string): Promise<void> {
    if (this.isLocked(plan)) await this.exclusively(undefined, async () => {});
  }

  /** For a plan that has ended and has no job running. */
  async remove(plan: string): Promise<void> {
    await this.unlocked(plan);
    this.#open.delete(plan);
    const folder = this.#folder("stages", plan);
    if (existsSync(folder)) await removeFolder(folder);
  }

  removeUndo(plan: string): Promise<void> {
    return removeFolder(this.#folder("undo", plan));
  }

  /** At start: removes whatever a crash kept from being removed. */
  async sweep(): Promise<void> {
    const { store } = this.#core;
    const plansIn = (kind: "stages" | "undo"): string[] =>
      existsSync(this.#folder(kind, "")) ? readdirSync(this.#folder(kind, "")) : [];
    for (const plan of plansIn("stages")) {
      const folder = this.#folder("stages", plan);
      await removeFolder(store.plans.find(plan)?.ended_ms === null ? Stage.projectionsIn(folder) : folder);
    }
    const undoable = new Set(store.stages.transfers().map(({ plan }) => plan));
    for (const plan of plansIn("undo")) if (!undoable.has(plan)) await this.removeUndo(plan);
  }

  #folder(kind: "stages" | "undo", plan: string): string {
    return join(this.#core.home, kind, plan);
  }
}
