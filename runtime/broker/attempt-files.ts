import pLimit from "p-limit";
import type { Mount } from "../../sandbox/contract/mount.ts";
import type { FileEntry } from "../../sandbox/contract/tool-api.ts";
import { Transfer } from "../../sandbox/files/apply/transfer.ts";
import type { Edit } from "../../sandbox/files/changes/changes.ts";
import { Draft } from "../../sandbox/files/changes/draft.ts";
import type { StagedTree } from "../../sandbox/files/changes/staged-tree.ts";
import type { OnExcess, Stage } from "../../sandbox/files/stage.ts";
import { FileError } from "../../sandbox/files/tree/paths.ts";
import { readFile, statFile } from "../../sandbox/files/tree/read.ts";
import type { Stages } from "../plans/stages.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { Attempt } from "./attempt.ts";
import { GrantError } from "./grant-error.ts";
import { AgentReads, type ByteRange, readToEdit } from "./reads.ts";

/** The plan's files as one attempt sees them, with the changes that it has made so far. */
export class AttemptFiles {
  readonly #store: Store;
  readonly #attempt: Attempt;
  readonly #signal: AbortSignal;
  readonly #stage: Stage;
  readonly #draft: Draft | undefined;
  readonly #reads: AgentReads | undefined;
  readonly #mayWrite: boolean;
  readonly #isInPlace: boolean;
  /** A job's changes are made one after another, in the order that it asked for them. */
  readonly #oneAtATime = pLimit(1);

  constructor(store: Store, stages: Stages, attempt: Attempt, signal: AbortSignal) {
    const { job, tool } = attempt;
    const { workspace } = tool.manifest.grants;
    if (workspace === "none")
      throw new GrantError("grants.workspace", `${job.tool} is not granted the workspace (grants.workspace)`);
    const plan = store.plans.get(job.plan);
    const stage = stages.of(plan);
    if (!stage)
      throw new FileError("ENOENT", "this session has no workspace; the operator can make one that has");
    this.#store = store;
    this.#attempt = attempt;
    this.#signal = signal;
    this.#stage = stage;
    this.#mayWrite = workspace === "write";
    this.#isInPlace = stages.isInPlace(stage);
    if (this.#isInPlace) return;
    if (this.#mayWrite) {
      const history = stages.historyOf(plan, stage, this.#sentMs());
      this.#draft = new Draft(stage, { ...history, started_ms: attempt.started_ms });
    } else this.#reads = new AgentReads(stage.tree, stage.seenCopies, stages.historyOf(plan, stage));
  }

  get tree(): StagedTree {
    return this.#draft?.tree ?? this.#stage.tree;
  }

  stat(path: string): FileEntry {
    this.#reads?.look(path);
    return statFile(this.tree, path);
  }

  read(path: string, range: ByteRange = {}): Promise<Buffer> {
    if (this.#draft) return readToEdit(this.tree, this.#draft.bases, path, range);
    return this.#reads?.read(path, range) ?? readFile(this.tree, path, range.offset, range.length);
  }

  noteShown(path: string, range: ByteRange): void {
    this.#reads?.narrow(path, range);
  }

  async change(work: (draft: Draft) => Promise<void>): Promise<void> {
    const { job } = this.#attempt;
    if (!this.#mayWrite)
      throw new GrantError("grants.workspace", `${job.tool} may only read the workspace (grants.workspace)`);
    await this.#oneAtATime(async () => {
      this.#signal.throwIfAborted();
      const draft = this.#draft ?? new Draft(this.#stage);
      await work(draft);
      const { root, blobs, changes } = draft.tree;
      const settings = { root, blobs, ownerAccess: this.#stage.ownerAccess, tag: job.id };
      if (this.#isInPlace) await new Transfer(changes.fileChanges(), settings).carryOut();
    });
  }

  /** Shows the files to a program, which may change them if the job may. */
  mountToRun<Result>(run: (mount: Mount) => Promise<Result>): Promise<Result> {
    const { tree } = this;
    const signal = this.#signal;
    // A read-only bind of the workspace itself would let the program connect to the sockets in it.
    if (!this.#mayWrite)
      return this.#isInPlace ? this.mountReadOnly(run) : this.#stage.project({ tree, signal }, run);
    const onExcess: OnExcess = ({ message }) =>
      this.#attempt.permit.revoke({
        code: "tool_error",
        message: `The command was ended: ${message}.`,
        wasUnderWay: true,
      });
    return this.#oneAtATime(async () => {
      const draft = this.#draft;
      if (draft) return this.#stage.project({ tree, signal, writes: { draft, onExcess } }, run);
      // What is written in place is no part of a stage, so only a full disk ends it.
      using _watch = this.#stage.quota.watch(async () => 0, onExcess);
      return await run({ at: tree.root, folder: tree.root, writable: true });
    });
  }

  /** Shows the files to a program that may not change them. */
  mountReadOnly<Result>(run: (mount: Mount) => Promise<Result>): Promise<Result> {
    const { tree } = this;
    return tree.changes.isEmpty
      ? run({ at: tree.root, folder: tree.root, writable: false })
      : this.#stage.project({ tree, signal: this.#signal }, run);
  }

  /** Gives the changes to keep, with all that they name safely on disk. Nothing stays of a job that failed. */
  async finish(hasSucceeded: boolean): Promise<Edit[]> {
    this.#noteReads(hasSucceeded);
    const edits = (hasSucceeded && this.#draft?.tree.changes.edits) || [];
    if (this.#draft?.hasBlobsBeyond(edits)) await this.#stage.removeUnusedBlobs(edits);
    if (edits.length > 0) await this.tree.blobs.flush();
    return edits;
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
