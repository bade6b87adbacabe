import { lstatSync } from "node:fs";
import pLimit from "p-limit";
import type { Logger } from "pino";
import type { Mount, OverlayHost } from "../../sandbox/contract/mount.ts";
import { Baseline } from "../../sandbox/files/changes/baseline.ts";
import type { Draft } from "../../sandbox/files/changes/draft.ts";
import type { StagedTree } from "../../sandbox/files/changes/staged-tree.ts";
import { unlessDenied } from "../../sandbox/files/disk/owner-access.ts";
import type { Projection } from "../../sandbox/files/projection/projection.ts";
import type { Stage } from "../../sandbox/files/stage.ts";
import { resolvePath } from "../../sandbox/files/tree/resolve.ts";
import { nodeAt } from "../../sandbox/files/tree/tree.ts";
import { messageOf } from "../base/errors.ts";
import type { Stages, Strategy } from "../plans/stages.ts";
import type { Store } from "../store/store.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import { filesOpenForWriting, type JailedProgram, openPathsOfAll } from "./jailed-program.ts";
import { stageLastingWrites } from "./lasting-writes.ts";

export interface PlanFilesParts {
  store: Store;
  stages: Stages;
  log: Logger;
}

/** The one job of a plan that may be writing. */
export interface WritingJob {
  draft: Draft;
  isRunning(): boolean;
  /** The lasting program that does the job's work, if one does. */
  worker?: JailedProgram | undefined;
  /** Whether it has started a lasting program, whose writes must go if the job fails. */
  hasStartedWriter?: boolean;
}

/**
 * Keeps a plan's stage and the files that its programs see in step, in both directions. What programs write while
 * a job's command runs is that job's change. What lasting programs write at other times becomes a revision of its
 * own when it is next needed, which is called catching up.
 */
export class PlanFiles {
  /** The last time that what lasting programs wrote could not be staged. */
  lastLoss: { at_ms: number; reason: string } | undefined;
  readonly #parts: PlanFilesParts;
  readonly #plan: Plan;
  readonly #stage: Stage;
  readonly #oneAtATime = pLimit(1);
  /** Each program, with the view from which it started. */
  readonly #programs = new Map<JailedProgram, Baseline>();
  #current: { projection: Projection; strategy: Strategy; workspace_inode: number } | undefined;
  #host: OverlayHost | undefined;
  /** Programs have seen all that the user changed before this. A later change makes their write a conflict. */
  #view: Baseline;
  /** The job whose draft programs see. */
  #job: WritingJob | undefined;
  #hasJobWrites = false;
  #nextRefresh: Promise<string> | undefined;
  /**
   * Set while lasting programs may have written what the stage does not hold. It is the view from which the oldest
   * of them started, since a program may write back what it read at any time before.
   */
  #lastingView: Baseline | undefined;

  constructor(parts: PlanFilesParts, plan: Plan, stage: Stage) {
    this.#parts = parts;
    this.#plan = plan;
    this.#stage = stage;
    this.#view = new Baseline(stage.tree.workspace);
  }

  /** Whether lasting programs may have written what the stage does not hold yet. */
  get isBehind(): boolean {
    return this.#hasLastingWrites;
  }

  get isOverlay(): boolean {
    return this.#current?.strategy === "overlay";
  }

  get view(): Baseline {
    return this.#view;
  }

  /** Shows the files to one more program: as `job` has left them so far, or else as they are now. */
  admit(program: JailedProgram, host: OverlayHost, job: WritingJob | undefined): Promise<Mount> {
    return this.#oneAtATime(async () => {
      this.#host = host;
      const folder = await this.#show(job);
      this.#programs.set(program, this.#view);
      if (program.isLasting && program.access === "write") {
        this.#lastingView ??= this.#view;
        if (job) job.hasStartedWriter = true;
      }
      if (program.canWrite) await this.#current?.projection.prepareForWriter();
      return { at: this.#stage.tree.root, folder, writable: program.access === "write" };
    });
  }

  dismiss(program: JailedProgram): void {
    if (this.#programs.delete(program) && program.isLasting) void this.catchUp();
    if (!this.#isInUse) this.#view[Symbol.dispose]();
    if (this.#programs.size === 0) void this.#oneAtATime(() => this.#releaseUnusedWatches());
  }

  /** Brings the files up to date for a lasting program that is about to be given work. */
  async refresh(job?: WritingJob): Promise<void> {
    if (job) return void (await this.#oneAtATime(() => this.#show(job)));
    // Readers share a refresh that has yet to begin: it shows each of them all that happened before they came.
    this.#nextRefresh ??= this.#oneAtATime(() => {
      this.#nextRefresh = undefined;
      return this.#show(undefined);
    });
    await this.#nextRefresh;
  }

  /** Adds all that programs write during `work` to the job's draft. The user's changes since `view` become conflicts. */
  async collectDuring<Result>(
    { draft }: WritingJob,
    work: () => Promise<Result>,
    view = this.#view,
  ): Promise<Result> {
    this.#hasJobWrites = true;
    const result = await work();
    await this.#oneAtATime(async () => {
      await this.#current?.projection.collect(draft, view, this.#hasLastingWrites);
      this.#hasJobWrites = false;
    });
    return result;
  }

  /** Lets running programs see a job's changes or, if it has failed, takes those back. */
  async endJob(job: WritingJob, hasSucceeded: boolean, freesSpace: boolean): Promise<void> {
    const wasShown = this.#job === job;
    if (!(wasShown ? this.#isInUse || !hasSucceeded || freesSpace : this.#isInUse && hasSucceeded)) return;
    await this.#oneAtATime(async () => {
      const tree = hasSucceeded ? job.draft.tree : this.#stage.tree;
      this.#job = hasSucceeded ? job : undefined;
      const hasUncollected = this.#hasJobWrites || job.hasStartedWriter === true;
      if (this.#hasJobWrites || !hasSucceeded) await this.#takeBack(tree, hasUncollected, job.worker);
      if (this.#current) await this.#bringUpToDate(tree).catch((err) => this.#warn(err));
    });
  }

  /**
   * Stages what lasting programs have written. It never rejects. It does nothing while a job or an operation is
   * changing the stage, unless that is the caller.
   */
  async catchUp(isStageHeld = false): Promise<void> {
    if (!this.#hasLastingWrites) return;
    const { store, stages } = this.#parts;
    const { id } = this.#plan;
    await this.#oneAtATime(async () => {
      const isFree = store.jobs.open.of(id).writing === 0 && !stages.lock.holds(id);
      const view = this.#lastingView;
      if (!view || !(isFree || isStageHeld) || store.plans.get(id).ended_ms !== null) return;
      const [oldest] = this.#lastingWriters();
      const laterView = oldest && this.#programs.get(oldest);
      // Taken first, so that no change of the user's falls between the two views.
      const next = oldest ? new Baseline(this.#stage.tree.workspace).survey() : undefined;
      await this.#stageLastingWrites(view, oldest !== undefined).catch((error) =>
        this.#giveUpLastingWrites(error),
      );
      this.#lastingView = this.#current && laterView;
      if (!this.#current || this.#programs.size === 0) return;
      await this.#bringUpToDate(this.#stage.tree);
      await this.#reveal();
      if (next) await this.#moveView(next);
    }).catch((err) => this.#warn(err));
  }

  /** Catches up only if this path may have changed, which is far quicker to tell. */
  async catchUpFor(given: string): Promise<void> {
    if (!this.#hasLastingWrites) return;
    const mayHaveChanged = async () => {
      const { path, node } = resolvePath(this.#stage.tree, given);
      return !node || this.#current?.projection.mayHaveChanged(path);
    };
    if (await this.#oneAtATime(mayHaveChanged).catch(() => true)) await this.catchUp();
  }

  /** Drops what has been written since the last catch-up, once `program` has ended. */
  dropWritesOf(program: JailedProgram): Promise<void> {
    return this.#oneAtATime(async () => {
      await program.ended();
      // A command that is running would lose its own changes.
      if (this.#hasJobWrites || !this.#current) return;
      const { tree } = this.#job?.isRunning() ? this.#job.draft : this.#stage;
      await this.#takeBack(tree, true);
      await this.#bringUpToDate(tree);
    }).catch((err) => this.#warn(err));
  }

  async writtenBytes(): Promise<number> {
    return (await this.#current?.projection.writtenBytes()) ?? 0;
  }

  /** Resolves when nothing is being done with the files. */
  idle(): Promise<void> {
    return this.#oneAtATime(() => {});
  }

  get #hasLastingWrites(): boolean {
    return this.#lastingView !== undefined;
  }

  get #isInUse(): boolean {
    return this.#programs.size > 0 || this.#hasLastingWrites;
  }

  #releaseUnusedWatches(): void {
    if (this.#programs.size === 0) this.#current?.projection.releaseWatches();
  }

  #lastingWriters(): JailedProgram[] {
    return [...this.#programs.keys()].filter(({ isLasting, access }) => isLasting && access === "write");
  }

  async #show(job: WritingJob | undefined): Promise<string> {
    const next = this.#hasLastingWrites ? undefined : new Baseline(this.#stage.tree.workspace).survey();
    if (job && this.#hasJobWrites) await this.#takeBack(job.draft.tree, true);
    if (!this.#isInUse) await this.#dropProjectionIfUnfit();
    // A reader must not take back the changes of a job that is still running.
    if (job || !this.#job?.isRunning() || !this.#current) {
      this.#job = job;
      await this.#bringUpToDate((job?.draft ?? this.#stage).tree);
    }
    const folder = await this.#reveal();
    if (next) await this.#moveView(next);
    return folder;
  }

  async #reveal(): Promise<string> {
    if (!this.#current || !this.#host) throw new Error("The plan's jail has ended.");
    return this.#current.projection.reveal(this.#stage.tree, this.#host);
  }

  async #bringUpToDate(tree: StagedTree): Promise<void> {
    if (this.#current && this.#isInUse) {
      // The jail may have stopped since its last program ended.
      if (this.#programs.size === 0) await this.#reveal();
      const updating = this.#current.projection.update(tree).finally(() => this.#releaseUnusedWatches());
      return updating.catch((error) => {
        throw new Error(
          `The plan's running programs cannot be shown its latest files (${error.code ?? messageOf(error)}). Stop them, and try again.`,
        );
      });
    }
    const isNew = !this.#current;
    try {
      this.#current ??= {
        ...(await this.#parts.stages.newProjection(this.#plan)),
        workspace_inode: lstatSync(tree.root).ino,
      };
      await this.#current.projection.rebuild(tree);
    } catch (error) {
      await this.#dropProjection();
      // Programs may have left the old one in a state that cannot be mended.
      if (isNew) throw error;
      await this.#bringUpToDate(tree);
    }
  }

  /** A program goes on seeing the old version of a path that it has open, so the view must then stay as old. */
  async #moveView(next: Baseline): Promise<void> {
    const view = this.#view;
    const isStale = (await openPathsOfAll(this.#programs.keys(), this.#stage.tree.root)).some(({ path }) => {
      const exists = unlessDenied(() => nodeAt(this.#stage.tree.workspace, path));
      return (exists ? view.ofPresent(path) : view.ofAbsent(path)) !== "same";
    });
    if (!isStale) this.#view = next;
    else next[Symbol.dispose]();
  }

  /**
   * Files that a lasting program has open for writing are left as they are: they are its logs and databases. But
   * what a failed job's own `worker` wrote must go, so that is ended if it has such a file open.
   */
  async #takeBack(tree: StagedTree, hasUncollected: boolean, worker?: JailedProgram): Promise<void> {
    const projection = this.#current?.projection;
    this.#hasJobWrites = false;
    try {
      if (hasUncollected) await projection?.discard(tree, this.#hasLastingWrites);
      if (
        worker &&
        (await filesOpenForWriting([worker], tree.root)).some((path) => projection?.isOutdated(path))
      )
        await worker.end("its call failed, and a file that it had open had to be restored");
      projection?.spare(tree, await filesOpenForWriting(this.#lastingWriters(), tree.root));
    } catch (error) {
      await this.#dropProjection(`the plan's files could not be restored under it: ${messageOf(error)}`);
    }
  }

  async #stageLastingWrites(view: Baseline, areRunning: boolean): Promise<void> {
    const [plan, stage, projection] = [this.#plan, this.#stage, this.#current?.projection];
    if (projection) await stageLastingWrites(this.#parts, { plan, stage, projection, view, areRunning });
  }

  async #giveUpLastingWrites(error: unknown): Promise<void> {
    const reason = `what it wrote could not be staged, and was dropped: ${messageOf(error)}`;
    this.lastLoss = { at_ms: Date.now(), reason };
    this.#parts.store.note("process.changes_dropped", subjectOfPlan(this.#plan), {
      reason: messageOf(error),
    });
    await Promise.all(this.#lastingWriters().map((program) => program.end(reason)));
    await this.#takeBack(this.#stage.tree, true);
    await this.#stage.removeUnusedBlobs();
    if (this.#current) await this.#bringUpToDate(this.#stage.tree);
  }

  /** An overlay shows neither a folder that has taken the workspace's place, nor what is mounted inside it. */
  async #dropProjectionIfUnfit(): Promise<void> {
    const current = this.#current;
    if (!current) return;
    const isFit =
      current.strategy === "copy" ||
      (current.workspace_inode === lstatSync(this.#stage.tree.root).ino &&
        (await this.#parts.stages.strategyFor(this.#plan)) === "overlay");
    if (!isFit) await this.#dropProjection();
  }

  async #dropProjection(reason = "the plan's files had to be laid out again"): Promise<void> {
    await Promise.all([...this.#programs.keys()].map((program) => program.end(reason)));
    const projection = this.#current?.projection;
    this.#current = undefined;
    this.#lastingView = undefined;
    await projection?.remove();
  }

  #warn(err: unknown): void {
    this.#parts.log.warn({ err, plan: this.#plan.id }, "could not update the files of a plan's jail");
  }
}
