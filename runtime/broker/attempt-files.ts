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
import { GrantError, type Scope } from "./ctx-method.ts";
import { AgentReads, type ByteRange, readToEdit } from "./reads.ts";

/** One attempt's hold on its plan's files: what it sees, and what it has changed so far. */
export class Workbench {
  readonly #scope: Scope;
  readonly #stage: Stage;
  readonly #draft: Draft | undefined;
  readonly #reads: AgentReads | undefined;
  readonly #mayWrite: boolean;
  readonly #isInPlace: boolean;
  /** A job's changes are made one after another, in the order that it asked for them. */
  readonly #turn = pLimit(1);

  constructor(scope: Scope) {
    const { core, job, tool } = scope;
    const { workspace } = tool.manifest.grants;
    if (workspace === "none")
      throw new GrantError("grants.workspace", `${job.tool} is not granted the workspace (grants.workspace)`);
    const plan = core.store.plans.get(job.plan);
    const stage = core.stages.of(plan);
    if (!stage)
      throw new FileError("ENOENT", "this session has no workspace; the operator can make one that has");
    this.#scope = scope;
    this.#stage = stage;
    this.#mayWrite = workspace === "write";
    // A plan that has staged something goes on staging, whatever the config says by now.
    this.#isInPlace = core.config.stage === "none" && stage.tree.changes.isEmpty;
    if (this.#isInPlace) return;
    const history = core.stages.historyOf(plan, stage);
    if (this.#mayWrite) this.#draft = new Draft(stage, history);
    else this.#reads = new AgentReads(stage.tree, stage.seenCopies, history.seen);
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

  async change(work: (draft: Draft) => Promise<void>): Promise<void> {
    const { job, signal } = this.#scope;
    if (!this.#mayWrite)
      throw new GrantError("grants.workspace", `${job.tool} may only read the workspace (grants.workspace)`);
    await this.#turn(async () => {
      signal.throwIfAborted();
      const draft = this.#draft ?? new Draft(this.#stage);
      await work(draft);
      const { root, blobs, changes } = draft.tree;
      const settings = { root, blobs, ownerAccess: this.#stage.ownerAccess, tag: job.id };
      if (this.#isInPlace) await new Transfer(changes.fileChanges(), settings).carryOut();
    });
  }

  /** Shows the files to a program, which may change them if the job may. */
  lend<Result>(run: (mount: Mount) => Promise<Result>): Promise<Result> {
    const { tree } = this;
    const { core, job, signal } = this.#scope;
    // A read-only bind of the workspace itself would let the program connect to the sockets in it.
    if (!this.#mayWrite) return this.#isInPlace ? this.show(run) : this.#stage.project({ tree, signal }, run);
    const onExcess: OnExcess = ({ message }) =>
      core.runtime.stop(job.id, { code: "tool_error", message: `The command was ended: ${message}.` });
    return this.#turn(async () => {
      const draft = this.#draft;
      if (draft) return this.#stage.project({ tree, signal, writes: { draft, onExcess } }, run);
      // What is written in place is no part of a stage, so only a full disk ends it.
      using _watch = this.#stage.quota.watch(async () => 0, onExcess);
      return await run({ at: tree.root, folder: tree.root, writable: true });
    });
  }

  /** Shows the files to a program that may not change them. */
  show<Result>(run: (mount: Mount) => Promise<Result>): Promise<Result> {
    const { tree } = this;
    return tree.changes.isEmpty
      ? run({ at: tree.root, folder: tree.root, writable: false })
      : this.#stage.project({ tree, signal: this.#scope.signal }, run);
  }

  /** Gives the changes to keep, with all that they name safely on disk. Nothing stays of a job that failed. */
  async finish(hasSucceeded: boolean): Promise<Edit[]> {
    this.#noteReads(hasSucceeded);
    const edits = (hasSucceeded && this.#draft?.tree.changes.edits) || [];
    if (this.#draft?.hasBlobsBeyond(edits)) await this.#stage.removeUnusedBlobs(edits);
    if (edits.length > 0) await this.tree.blobs.flush();
    return edits;
  }

  /** Queued before the job's outcome, and so on disk before the agent hears. A failed read has shown only that nothing is there. */
  #noteReads(hasSucceeded: boolean): void {
    const { store } = this.#scope.core;
    const { plan } = this.#scope.job;
    const versions = [...(this.#reads?.versions ?? [])].filter(([, seen]) => hasSucceeded || seen === null);
    if (versions.length === 0) return;
    const note = (): void => {
      if (store.plans.get(plan).ended_ms === null) store.seenFiles.note(plan, versions);
    };
    store.commitEventually(note).catch(() => {});
  }
}
