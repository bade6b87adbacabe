import { existsSync, mkdirSync, mkdtempSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { Baseline } from "../../sandbox/files/changes/baseline.ts";
import type { Edit, FileChange } from "../../sandbox/files/changes/changes.ts";
import type { PlanHistory } from "../../sandbox/files/changes/history.ts";
import { UNREAD } from "../../sandbox/files/changes/seen-files.ts";
import { removeFolder } from "../../sandbox/files/disk/disk.ts";
import { DiskQuota } from "../../sandbox/files/disk/disk-quota.ts";
import { OwnerAccess } from "../../sandbox/files/disk/owner-access.ts";
import { CopyProjection } from "../../sandbox/files/projection/copy-projection.ts";
import { OverlayProjection } from "../../sandbox/files/projection/overlay-projection.ts";
import type { Projection } from "../../sandbox/files/projection/projection.ts";
import { Stage } from "../../sandbox/files/stage.ts";
import { DiskTree } from "../../sandbox/files/tree/tree.ts";
import type { JailSpec } from "../../sandbox/process/launcher.ts";
import { LIMITS } from "../base/limits.ts";
import type { Config } from "../config/config.ts";
import type { Machine } from "../config/machine.ts";
import { withDefaults } from "../policy/built-in-profiles.ts";
import { ignoreLinesOf } from "../policy/hidden-paths.ts";
import type { Profile } from "../policy/profile.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { Job } from "../store/tables/job.ts";
import type { Plan } from "../store/tables/plans.ts";
import { NO_FILES } from "./changed-files.ts";
import { PlanLock } from "./lock.ts";
import { type Revision, type RevisionOrigin, Revisions } from "./revisions.ts";

const PROJECTIONS = { overlay: OverlayProjection, copy: CopyProjection };
export type Strategy = keyof typeof PROJECTIONS;

const QUICKLY_REMOVED_PATHS = 2000;

const HIDING = "the plan's profile has guards.hidden_paths";
const OVERLAY_SHOWS_ALL = `${HIDING}, and an overlay shows every file of the workspace. Use \`stage: auto\` or \`stage: copy\``;
const IN_PLACE_SHOWS_ALL = `${HIDING}, and with \`stage: none\` a program would see every file of the workspace. Use \`stage: auto\` or \`stage: copy\` in the config`;

/** The stages of the open plans. */
export class Stages {
  readonly lock: PlanLock;
  readonly ownerAccess: OwnerAccess;
  readonly #store: Store;
  readonly #machine: Machine;
  readonly #home: string;
  readonly #config: Config;
  readonly #revisions: Revisions;
  readonly #open = new Map<string, Stage>();
  readonly #starts = new LRUCache<string, Baseline>({
    max: LIMITS.surveyed_plans,
    dispose: (baseline) => baseline[Symbol.dispose](),
  });

  constructor(store: Store, machine: Machine, home: string, config: Config) {
    this.lock = new PlanLock(store);
    this.#store = store;
    this.#revisions = new Revisions(store);
    this.#machine = machine;
    this.#home = home;
    this.#config = config;
    this.ownerAccess = new OwnerAccess(join(home, "unlocked.jsonl"));
  }

  /** Undefined for a plan without a workspace. */
  of(plan: Plan): Stage | undefined {
    const { id, workspace } = plan;
    if (workspace === null) return undefined;
    let stage = this.#open.get(id);
    if (!stage) {
      stage = new Stage(this.#treeOf(plan, workspace), {
        folder: this.#folder(id),
        ownerAccess: this.ownerAccess,
        disk: this.#home,
        limits: this.#config,
      });
      stage.load(this.#store.stages.edits(id, 1, this.#store.plans.get(id).revision));
      this.#open.set(id, stage);
    }
    return stage;
  }

  /** The user's own files, as far as the plan may see them. */
  workspaceOf(plan: Plan): DiskTree | undefined {
    return plan.workspace === null ? undefined : this.#treeOf(plan, plan.workspace);
  }

  /** A plan without a workspace stages nothing, but its programs have a /tmp. */
  quotaOf(plan: Plan): DiskQuota {
    return this.of(plan)?.quota ?? new DiskQuota({ disk: this.#home, limits: this.#config }, () => 0);
  }

  /** Throws if the plan's programs would see what its profile hides. */
  jailSpecOf(plan: Plan): JailSpec {
    const { id, workspace } = plan;
    const writesInPlace = this.#config.stage === "none";
    if (writesInPlace && this.#hidesFiles(plan)) throw new Error(IN_PLACE_SHOWS_ALL);
    const hidden = this.of(plan)?.tree.hidden;
    return { folder: this.#folder(id), workspace: workspace ?? undefined, hidden, writesInPlace };
  }

  /** How the plan's programs can be shown its files now. */
  async strategyFor(plan: Plan): Promise<Strategy> {
    const { workspace } = plan;
    const { stage } = this.#config;
    if (stage === "copy" || workspace === null) return "copy";
    const problem = this.#hidesFiles(plan)
      ? OVERLAY_SHOWS_ALL
      : await this.#machine.overlayProblem(workspace);
    if (problem && stage === "overlay")
      throw new Error(`The config says \`stage: overlay\`, and none can be had: ${problem}.`);
    return problem ? "copy" : "overlay";
  }

  async newProjection(plan: Plan): Promise<{ projection: Projection; strategy: Strategy }> {
    const strategy = await this.strategyFor(plan);
    const projections = Stage.projectionsIn(this.#folder(plan.id));
    mkdirSync(projections, { recursive: true });
    return {
      projection: new PROJECTIONS[strategy](mkdtempSync(join(projections, `${strategy}-`))),
      strategy,
    };
  }

  /** At start, before the sweep: the projection in which the last daemon's programs worked. */
  leftProjection(plan: Plan): Projection | undefined {
    const projections = Stage.projectionsIn(this.#folder(plan.id));
    const [name, ...others] = existsSync(projections) ? readdirSync(projections) : [];
    if (name === undefined) return undefined;
    if (others.length > 0) throw new Error("the jail's files were being laid out again");
    return new PROJECTIONS[name.split("-")[0] as Strategy](join(projections, name));
  }

  /** As a plan begins, notes where the workspace's folders are, so that a folder that the user later moves is noticed. */
  surveyFor(plan: Plan): void {
    const { id, workspace, created_ms } = plan;
    if (workspace === null) return;
    this.#starts.set(id, new Baseline(this.#treeOf(plan, workspace), created_ms).survey());
  }

  /**
   * What the agent had seen of the workspace when it sent a call at `sent_ms`. The survey does not outlast a
   * restart; after one, only file times show what has changed.
   */
  historyOf({ id, session, created_ms, work_began_ms }: Plan, stage: Stage, sent_ms = Infinity): PlanHistory {
    const { seenFiles } = this.#store;
    const { workspace } = stage.tree;
    return {
      planStart: this.#starts.get(id) ?? new Baseline(workspace, created_ms),
      workStart: work_began_ms === null ? undefined : new Baseline(workspace, work_began_ms),
      seen: {
        inPlan(path) {
          const seen = seenFiles.find(id, path);
          return (seen?.read_ms ?? 0) > sent_ms ? UNREAD : seen;
        },
        inEarlierPlans: (path) => seenFiles.find(session, path),
      },
    };
  }

  /** Whether jobs change the workspace itself. A plan that has staged something goes on staging, whatever the config says by now. */
  isInPlace(stage: Stage): boolean {
    return this.#config.stage === "none" && stage.tree.changes.isEmpty;
  }

  /** What one job changed, whatever has happened to those files since. Undefined if it changed nothing. */
  changesOfJob(plan: Plan, job: string): Promise<FileChange[] | undefined> {
    return this.#revisions.changesOfJob(plan, job);
  }

  changesOfRevision(plan: Plan, revision: number): Promise<FileChange[] | undefined> {
    return this.#revisions.changesOfRevision(plan, revision);
  }

  /** What changed from a job's checkpoint to the next job's, or until now. */
  changesAfter(plan: Plan, job: string): Promise<FileChange[] | undefined> {
    return this.#revisions.changesAfter(plan, job);
  }

  /** The edits that would make the plan's stage what it was at an earlier revision. */
  editsBackTo(plan: Plan, revision: number): Promise<Edit[]> {
    return this.#revisions.editsBackTo(plan, revision);
  }

  /** Called as a writing job starts. A checkpoint is only a revision's number, since edits are never removed. */
  checkpoint(tx: Transaction, job: Job): void {
    const plan = tx.plans.get(job.plan);
    if (plan.workspace === null || plan.ended_ms !== null || this.#config.stage === "none") return;
    const id = job.id.replace(/^job/, "chk");
    tx.stages.putCheckpoint({
      plan: plan.id,
      id,
      job: job.id,
      tool: job.tool,
      revision: plan.revision,
      created_ms: Date.now(),
    });
  }

  /** Whether jobs may write in the workspace itself, where their changes are not counted. */
  get mayWriteInPlace(): boolean {
    return this.#config.stage === "none";
  }

  /** Makes edits ready to be recorded in one quick commit. Nothing else should change the stage until then. */
  async prepareRevision(plan: string, edits: Edit[], job?: string): Promise<Revision> {
    const stage = this.#ofOpen(plan);
    return stage
      ? this.#revisions.prepare(stage, { plan, job, edits })
      : { plan, edits, changed_paths: 0, files: NO_FILES };
  }

  /**
   * Makes it the stage's next revision. The file contents that it names must be on disk, and the next event must tell
   * of it. Without an `origin` it is its job's or, if it has none, an apply's or an undo's.
   */
  record(tx: Transaction, revision: Revision, origin?: RevisionOrigin): void {
    const stage = revision.edits.length > 0 ? this.#ofOpen(revision.plan) : undefined;
    if (stage) this.#revisions.record(tx, stage, revision, origin);
  }

  /** For a plan that has ended and has no job running. A large stage goes in the background. */
  async remove(plan: string): Promise<void> {
    await this.lock.released(plan);
    const isLarge = (this.#open.get(plan)?.tree.changes.size ?? 0) > QUICKLY_REMOVED_PATHS;
    this.#open.delete(plan);
    this.#starts.delete(plan);
    this.#revisions.forget(plan);
    const folder = this.#folder(plan);
    if (!existsSync(folder)) return;
    // What is left of it by a failure or a stop is removed at the next start.
    if (isLarge) removeFolder(folder).catch(() => {});
    else await removeFolder(folder);
  }

  /** Work that was under way as the plan ended may have made its folder again. If `remove` is still to come, that is left to it. */
  async removeAgain(plan: string): Promise<void> {
    if (!this.#open.has(plan)) await removeFolder(this.#folder(plan)).catch(() => {});
  }

  /** At start: removes whatever a crash kept from being removed. */
  async sweep(): Promise<void> {
    const store = this.#store;
    for (const plan of existsSync(this.#folder("")) ? readdirSync(this.#folder("")) : []) {
      const folder = this.#folder(plan);
      await removeFolder(store.plans.find(plan)?.ended_ms === null ? Stage.projectionsIn(folder) : folder);
    }
    for (const job of store.jobs.open.where(({ state, writes }) => state === "running" && writes === 1)) {
      const plan = store.plans.get(job.plan);
      if (plan.ended_ms === null) await this.of(plan)?.removeUnusedBlobs();
    }
    // Loading a large stage later, when it is first needed, would keep every session waiting.
    for (const plan of store.stages.largePlans()) this.#ofOpen(plan);
  }

  #ofOpen(id: string): Stage | undefined {
    const plan = this.#store.plans.get(id);
    return plan.ended_ms === null ? this.of(plan) : undefined;
  }

  /** The workspace, without what the plan's frozen profile hides. */
  #treeOf({ policy, session }: Plan, workspace: string): DiskTree {
    const { guards } = withDefaults(this.#store.snapshots.get<{ profile: Profile }>(policy).profile);
    const named = this.#store.sessions.get(session).workspace_as_named ?? undefined;
    return new DiskTree(workspace, this.#home, ignoreLinesOf(guards.hidden_paths), named);
  }

  #hidesFiles(plan: Plan): boolean {
    return this.of(plan)?.tree.hidden.hasRules ?? false;
  }

  #folder(plan: string): string {
    return join(this.#home, "stages", plan);
  }
}
