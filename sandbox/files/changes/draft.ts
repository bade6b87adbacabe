import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { collectPaced, eachPaced } from "../../base/paced.ts";
import { eachInBatches } from "../disk/disk.ts";
import { isReplaced } from "../disk/pinned.ts";
import { nodesOf } from "../tree/folder-cache.ts";
import { hiddenError } from "../tree/hidden.ts";
import { FileError, shown, type TreePath } from "../tree/paths.ts";
import type { Baseline } from "./baseline.ts";
import { BaseVersions, type JobHistory, type Writer } from "./bases.ts";
import { ChangeSet, type Entry, isFolder, isLeaf, isSame, isSameTime, type StagedChange } from "./changes.ts";
import { assertDistinct, completed, type DesiredEntry, isRemoval, withoutHidden } from "./desired.ts";
import { DraftFiles, type StageParts } from "./draft-files.ts";
import { StagedTree } from "./staged-tree.ts";

/** A program that still runs may remove or replace a file as it is copied. The next look at its files finds that. */
function unlessReplaced(error: NodeJS.ErrnoException): undefined {
  if (!isReplaced(error)) throw error;
}

const isUntouched = (a: Entry, b: Entry): boolean =>
  isSame(a, b) && (a?.type !== "file" || b?.type !== "file" || isSameTime(a.mtime_ms, b.mtime_ms));

/**
 * One job's changes. They join the stage in the same commit that records the job's success, so a job that
 * fails, is cancelled or is cut off by a crash leaves nothing to roll back.
 */
export class Draft {
  readonly tree: StagedTree;
  /** Like `tree`, but it also sees into folders that the user has locked. It is never shown to a tool. */
  readonly wholeTree: StagedTree;
  readonly bases: BaseVersions;
  readonly files: DraftFiles;
  /** The hidden paths at which programs had written when their changes were last put. None of that is staged. */
  hiddenWrites: TreePath[] = [];
  readonly signal: AbortSignal | undefined;

  /** After `signal`, a `put` stops at once, and has changed nothing. */
  constructor(stage: StageParts, history?: JobHistory, signal?: AbortSignal) {
    const { workspace, changes, blobs } = stage.tree;
    this.signal = signal;
    this.tree = new StagedTree(workspace, new ChangeSet(changes), blobs);
    this.wholeTree = new StagedTree(stage.ownerAccess.into(workspace), this.tree.changes, blobs);
    this.files = new DraftFiles(stage, signal);
    this.bases = new BaseVersions(this.wholeTree.workspace, this.files, history);
  }

  /**
   * Makes all of the changes, or none. Replacing a folder removes its contents, and missing folders are made.
   * Returns every path that this has touched.
   */
  async put(all: DesiredEntry[], writer: Writer = { kind: "tool" }): Promise<TreePath[]> {
    const { changes } = this.tree;
    const { desired, hiddenWrites } = await withoutHidden(all, this.wholeTree);
    if (writer.kind === "program") this.hiddenWrites = hiddenWrites;
    else if (hiddenWrites[0] !== undefined) throw hiddenError(shown(hiddenWrites[0]));
    const wanted = await completed(desired, this.wholeTree, SANDBOX_LIMITS.paths_per_job - changes.size);
    if (this.tree.ignoresCase) await assertDistinct(wanted, this.wholeTree);
    await this.files.assertRoomForAll(wanted.values());
    const mayRestoreRemoved =
      writer.kind === "program" && (await this.#removesWhatUserRemoved(desired, writer.view));
    const untouched = this.bases.untouchedFor(writer);
    const made: [TreePath, StagedChange][] = [];
    await eachInBatches(wanted, async ([path, want]) => {
      this.signal?.throwIfAborted();
      try {
        const entry = await (writer.kind === "tool"
          ? this.files.keep(want)
          : this.files.keepWritten(want).catch(unlessReplaced));
        const staged = changes.get(path);
        if (entry === undefined || (writer.kind === "program" && staged && isUntouched(staged.entry, entry)))
          return;
        made.push([path, { ...(await this.bases.of({ path, entry, writer, staged, untouched })), entry }]);
      } catch (error) {
        throw explained(error as NodeJS.ErrnoException, path);
      }
    });
    await eachPaced(made, ([path, change]) => {
      if (mayRestoreRemoved && change.base === null && isLeaf(change.entry)) change.raced = true;
      // A path that is back to its base leaves the stage.
      // A folder stays, since there may be changes inside it.
      changes.set(path, isSame(change.base, change.entry) && !isFolder(change.entry) ? undefined : change);
    });
    return [...wanted.keys()];
  }

  /**
   * Whether a program has removed a path that the user deleted or moved while it ran. If the program moved that
   * path, the files that it added would bring back what the user took away.
   */
  async #removesWhatUserRemoved(desired: DesiredEntry[], view: Baseline): Promise<boolean> {
    const [inPlan, inWorkspace] = [nodesOf(this.wholeTree), nodesOf(this.wholeTree.workspace)];
    const gone = await collectPaced(desired, ([path, want]) =>
      isRemoval(want) && !inPlan(path) && !inWorkspace(path) && view.ofAbsent(path) === "changed"
        ? path
        : undefined,
    );
    return gone.length > 0;
  }
}

/** Rewords a system error, whose own message would name the daemon's paths and not the user's file. */
function explained(error: NodeJS.ErrnoException, path: TreePath): Error {
  if (error instanceof FileError) return error;
  const name = JSON.stringify(shown(path));
  if (error.code === "ENOENT" || error.code === "ENOTDIR")
    return new FileError("EAGAIN", `${name} was removed while it was being staged`);
  if (error.code !== "EACCES") return error;
  return new FileError("EACCES", `${name} cannot be read, so a change of it could not be undone`);
}
