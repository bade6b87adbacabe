import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { OpenedFolders } from "../../sandbox/files/apply/opened-folders.ts";
import { Baseline } from "../../sandbox/files/changes/baseline.ts";
import type { PlanHistory } from "../../sandbox/files/changes/bases.ts";
import { Blobs } from "../../sandbox/files/changes/blobs.ts";
import type { Edit } from "../../sandbox/files/changes/changes.ts";
import { removeFolder } from "../../sandbox/files/disk/disk.ts";
import { OwnerAccess } from "../../sandbox/files/disk/owner-access.ts";
import { Stage } from "../../sandbox/files/stage.ts";
import { DiskTree } from "../../sandbox/files/tree/tree.ts";
import { LIMITS } from "../base/limits.ts";
import type { Core } from "../open.ts";
import type { Job } from "../store/tables/job.ts";
import type { Plan } from "../store/tables/plans.ts";

/** The stages of the open plans, and what is kept of applied ones for an undo. */
export class Stages {
  /** The plans whose apply or undo was cut off and could not be taken back, each with what to tell the operator. */
  readonly unrestored = new Map<string, string>();
  readonly ownerAccess: OwnerAccess;
  readonly #core: Core;
  readonly #open = new Map<string, Stage>();
  readonly #starts = new LRUCache<string, Baseline>({
    max: LIMITS.surveyed_plans,
    dispose: (baseline) => baseline[Symbol.dispose](),
  });
  readonly #turn = pLimit(1);
  #lockedPlan: string | undefined;

  constructor(core: Core) {
    this.#core = core;
    this.ownerAccess = new OwnerAccess(join(core.home, "unlocked.jsonl"));
  }

  /** Undefined for a plan without a workspace. */
  of({ id, workspace }: Plan): Stage | undefined {
    if (workspace === null) return undefined;
    let stage = this.#open.get(id);
    if (!stage) {
      const { home, config, machine, store } = this.#core;
      stage = new Stage(new DiskTree(workspace, home), {
        folder: this.#folder("stages", id),
        ownerAccess: this.ownerAccess,
        disk: home,
        max_stage_mb: config.max_stage_mb,
        strategy: () => machine.strategyFor(workspace),
      });
      for (const { edits } of store.stages.history(id)) stage.edit(edits);
      this.#open.set(id, stage);
    }
    return stage;
  }

  /** As a plan begins, notes where the workspace's folders are, so that the user's later moves can be told. */
  surveyFor({ id, workspace, created_ms }: Plan): void {
    if (workspace === null) return;
    this.#starts.set(id, new Baseline(new DiskTree(workspace, this.#core.home), created_ms).survey());
  }

  /** For a plan with a stage. After a restart there is no survey, and times alone tell what has changed. */
  historyOf({ id, session, created_ms }: Plan, stage: Stage): PlanHistory {
    const { seenFiles } = this.#core.store;
    return {
      start: this.#starts.get(id) ?? new Baseline(stage.tree.workspace, created_ms),
      seen: {
        inPlan: (path) => seenFiles.find(id, path),
        inEarlierPlans: (path) => seenFiles.find(session, path),
      },
    };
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
    this.#starts.delete(plan);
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
    for (const job of store.jobs.open.where(({ state, writes }) => state === "running" && writes === 1)) {
      const plan = store.plans.get(job.plan);
      if (plan.ended_ms === null) await this.of(plan)?.removeUnusedBlobs();
    }
    const undoable = new Set(store.stages.transfers().map(({ plan }) => plan));
    for (const plan of plansIn("undo")) if (!undoable.has(plan)) await this.removeUndo(plan);
  }

  #folder(kind: "stages" | "undo", plan: string): string {
    return join(this.#core.home, kind, plan);
  }
}
