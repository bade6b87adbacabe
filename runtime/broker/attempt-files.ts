import pLimit from "p-limit";
import type { FileEntry } from "../../sandbox/contract/tool-api.ts";
import { Transfer } from "../../sandbox/files/apply/transfer.ts";
import type { Baseline } from "../../sandbox/files/changes/baseline.ts";
import type { Edit } from "../../sandbox/files/changes/changes.ts";
import { Draft } from "../../sandbox/files/changes/draft.ts";
import { fileChangesOf } from "../../sandbox/files/changes/file-changes.ts";
import type { StagedTree } from "../../sandbox/files/changes/staged-tree.ts";
import type { Stage } from "../../sandbox/files/stage.ts";
import { FileError } from "../../sandbox/files/tree/paths.ts";
import { readFile, statFile } from "../../sandbox/files/tree/read.ts";
import type { JailedProgram, ProgramTerms } from "../jails/jailed-program.ts";
import type { PlanFiles, WritingJob } from "../jails/plan-files.ts";
import type { PlanJails } from "../jails/plan-jails.ts";
import type { Stages } from "../plans/stages.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { Attempt } from "./attempt.ts";
import { ManifestGrantError } from "./manifest-grant-error.ts";
import { AgentReads, type ByteRange, readToEdit } from "./reads.ts";

export interface AttemptFilesParts {
  store: Store;
  stages: Stages;
  jails: PlanJails;
}

/** The plan's files as one attempt sees them, with the changes that it has made so far. */
export class AttemptFiles {
  readonly #store: Store;
  readonly #jails: PlanJails;
  readonly #attempt: Attempt;
  readonly #signal: AbortSignal;
  readonly #stage: Stage;
  readonly #draft: Draft | undefined;
  readonly #writingJob: WritingJob | undefined;
  readonly #reads: AgentReads | undefined;
  readonly #mayWrite: boolean;
  readonly #isInPlace: boolean;
  /** A job's changes are made one after another, in the order that it asked for them. */
  readonly #oneAtATime = pLimit(1);

  constructor({ store, stages, jails }: AttemptFilesParts, attempt: Attempt, signal: AbortSignal) {
    const { job, tool } = attempt;
    const { workspace } = tool.manifest.grants;
    if (workspace === "none")
      throw new ManifestGrantError(
        "grants.workspace",
        `${job.tool} is not granted the workspace (grants.workspace)`,
      );
    const plan = store.plans.get(job.plan);
    const stage = stages.of(plan);
    if (!stage)
      throw new FileError("ENOENT", "this session has no workspace; the operator can make one that has");
    this.#store = store;
    this.#jails = jails;
    this.#attempt = attempt;
    this.#signal = signal;
    this.#stage = stage;
    this.#mayWrite = workspace === "write";
    this.#isInPlace = stages.isInPlace(stage);
    if (this.#isInPlace) return;
    if (this.#mayWrite) {
      const history = stages.historyOf(plan, stage, this.#sentMs());
      const stopping = new AbortController();
      attempt.permit.onRevoke(({ message }) => stopping.abort(new FileError("ECANCELED", message)));
      this.#draft = new Draft(stage, { ...history, started_ms: attempt.started_ms }, stopping.signal);
      const isRunning = (): boolean => {
        const open = store.jobs.open.get(job.id);
        return open?.state === "running" && open.attempts === job.attempts;
      };
      this.#writingJob = { draft: this.#draft, isRunning };
    } else this.#reads = new AgentReads(stage.tree, stage.seenCopies, stages.historyOf(plan, stage));
  }

  get tree(): StagedTree {
    return this.#draft?.tree ?? this.#stage.tree;
  }

  /** Whether the plan's files differ in nothing from the workspace's own. */
  get isUnchanged(): boolean {
    return this.tree.changes.isEmpty && !this.#planFiles?.isBehind;
  }

  /** Lets this attempt read what background processes have written, at one path or anywhere. */
  async catchUp(path?: string): Promise<void> {
    // A job that may write has caught up as it began.
    if (this.#attempt.job.writes) return;
    await (path === undefined ? this.#planFiles?.catchUp() : this.#planFiles?.catchUpFor(path));
  }

  stat(path: string): FileEntry {
    this.#reads?.look(path);
    return statFile(this.tree, path);
  }

  async read(path: string, range: ByteRange = {}): Promise<Buffer> {
    await this.catchUp(path);
    if (this.#draft) return readToEdit(this.tree, this.#draft.bases, path, range);
    return this.#reads?.read(path, range) ?? readFile(this.tree, path, range.offset, range.length);
  }

  noteShown(path: string, range: ByteRange): void {
    this.#reads?.narrow(path, range);
  }

  async change(work: (draft: Draft) => Promise<void>): Promise<void> {
    const { job } = this.#attempt;
    if (!this.#mayWrite)
      throw new ManifestGrantError(
        "grants.workspace",
        `${job.tool} may only read the workspace (grants.workspace)`,
      );
    await this.#oneAtATime(async () => {
      this.#signal.throwIfAborted();
      const draft = this.#draft ?? new Draft(this.#stage);
      await work(draft);
      const { root, blobs, changes } = draft.tree;
      const settings = { root, blobs, ownerAccess: this.#stage.ownerAccess, tag: job.id };
      if (this.#isInPlace) await new Transfer(await fileChangesOf(changes), settings).carryOut();
    });
  }

  /** Makes a place in the plan's jail for a program that sees these files. By default it may write if the job may. */
  admit(terms: Pick<ProgramTerms, "isLasting" | "onEnd">, mayWrite = this.#mayWrite): Promise<JailedProgram> {
    const { job } = this.#attempt;
    const jail = this.#jails.of(this.#store.plans.get(job.plan));
    const access = mayWrite ? "write" : "read";
    return jail.admit({ ...terms, job: job.id, access }, this.#signal, this.#writingJob);
  }

  /** Runs a command on these files. What it changes joins the job's changes. */
  runCommand<Result>(
    onEnd: ProgramTerms["onEnd"],
    run: (program: JailedProgram) => Promise<Result>,
  ): Promise<Result> {
    const admitAndRun = async (): Promise<Result> => {
      using program = await this.admit({ isLasting: false, onEnd });
      return await this.#collectDuring(() => run(program));
    };
    return this.#mayWrite ? this.#oneAtATime(admitAndRun) : admitAndRun();
  }

  /** Gives work to a program that is already running. The user's changes since `view` become conflicts. */
  async callProgram<Result>(
    program: JailedProgram,
    call: () => Promise<Result>,
    view: Baseline | undefined,
  ): Promise<Result> {
    if (this.#writingJob) this.#writingJob.worker = program;
    await this.#planFiles?.refresh(this.#writingJob);
    return this.#collectDuring(call, view);
  }

  /** Gives the changes to keep, with all that they name safely on disk. Nothing stays of a job that failed. */
  async finish(hasSucceeded: boolean): Promise<Edit[]> {
    this.#noteReads(hasSucceeded);
    const edits = (hasSucceeded && this.#draft?.tree.changes.edits) || [];
    const hasUnusedBlobs = (await this.#draft?.files.hasBlobsBeyond(edits)) ?? false;
    const removal = hasUnusedBlobs && this.#stage.removeUnusedBlobs(edits);
    const endJob = () =>
      this.#writingJob && this.#planFiles?.endJob(this.#writingJob, hasSucceeded, hasUnusedBlobs);
    // A cancel does not wait until a large job's files are gone. The plan's next work with them does.
    if (!hasSucceeded && this.#attempt.permit.revoked?.code === "cancelled" && !this.#planFiles?.isBehind) {
      void Promise.allSettled([removal, endJob()]);
      return edits;
    }
    await removal;
    if (edits.length > 0) await this.tree.blobs.flush();
    await endJob();
    return edits;
  }

  get #planFiles(): PlanFiles | undefined {
    return this.#jails.filesOf(this.#attempt.job.plan);
  }

  #collectDuring<Result>(work: () => Promise<Result>, view?: Baseline): Promise<Result> {
    const [files, job] = [this.#planFiles, this.#writingJob];
    return files && job ? files.collectDuring(job, work, view) : work();
  }

  /** When the agent sent this call or, for a nested one, the call that led to it. */
  #sentMs(): number {
    return Math.min(...this.#store.jobs.open.callChainOf(this.#attempt.job).map((job) => job.created_ms));
  }

  /** Queued before the job's outcome, and so on disk before the agent hears. */
  #noteReads(hasSucceeded: boolean): void {
    const { plan, parent } = this.#attempt.job;
    // A script's later writes know of what it has read, so its reads are dated to when the script was sent.
    const learnt = this.#reads?.learnt(hasSucceeded, parent === null ? Date.now() : this.#sentMs()) ?? [];
    // A call that has waited since before this read knows nothing of a deletion, and must still conflict with it.
    const hasWaitingCall = (): boolean =>
      this.#store.jobs.open.where((job) => job.plan === plan && job.state !== "running").length > 0;
    const versions = learnt.filter(
      ([path, seen]) => seen !== null || !this.#store.seenFiles.find(plan, path) || !hasWaitingCall(),
    );
    if (versions.length === 0) return;
    const note = (tx: Transaction): void => {
      if (tx.plans.get(plan).ended_ms === null) tx.seenFiles.note(plan, versions);
    };
    this.#store.commitEventually(note).catch(() => {});
  }
}
