import { eachPaced, sortedPaced } from "../../base/paced.ts";
import { pacer } from "../../base/pacer.ts";
import type { OverlayHost } from "../../contract/mount.ts";
import type { Baseline } from "../changes/baseline.ts";
import { diskBytesOf, type Entry, isFolder } from "../changes/changes.ts";
import type { DesiredEntry } from "../changes/desired.ts";
import type { Draft } from "../changes/draft.ts";
import { type RewriteHooks, rewrite } from "../changes/rewrite.ts";
import type { StagedTree } from "../changes/staged-tree.ts";
import { diskUsage, removeFolder } from "../disk/disk.ts";
import { isLocked, unlessDenied } from "../disk/owner-access.ts";
import { nodesOf } from "../tree/folder-cache.ts";
import { childOf, foldersAbove, type TreePath } from "../tree/paths.ts";
import { nodeAt, type SourcelessNode, type TreeNode } from "../tree/tree.ts";
import { FoundPaths } from "./found-paths.ts";
import { scanBefore } from "./left-behind.ts";
import { OpenTick } from "./open-tick.ts";
import { Scan } from "./scan.ts";
import { changesBetween } from "./scanned-changes.ts";
import { writeThrough } from "./write-through.ts";

/** Names what a tree has at a path: the stage's own entry, a stamp of the user's file, or null for nothing. */
export type Version = Entry | string;

export interface Transition {
  path: TreePath;
  from: SourcelessNode | undefined;
  to: TreeNode | undefined;
}

/** A version that no tree has, for a path that has to be written again. */
const OUTDATED = "outdated";
const BLOCK_BYTES = 4096;
/** After a rebuild has written more paths than this, one scan is quicker than a look at each. */
const FEW_WRITTEN = 200;

export const versionOfNode = (node: SourcelessNode | undefined): Version =>
  !node || node.type === "other" ? null : node.type === "file" ? node.stamp : JSON.stringify(node);

/** Gives what a tree has at a path. */
type Look = (path: TreePath) => TreeNode | undefined;

const nodeIn = (tree: StagedTree, path: TreePath, look?: Look): TreeNode | undefined => {
  const node = unlessDenied(() => (look ? look(path) : nodeAt(tree, path)));
  return node?.type === "other" ? undefined : node;
};

function isAsWritten(found: SourcelessNode | undefined, written: TreeNode | undefined): boolean {
  if (found?.type !== "file" || written?.type !== "file")
    return versionOfNode(found) === versionOfNode(written);
  return found.size === written.size && Math.abs(found.mtime_ms - written.mtime_ms) < 1;
}

function versionOf(tree: StagedTree, path: TreePath, look?: Look): Version {
  const change = tree.changes.get(path);
  return change ? change.entry : versionOfNode(nodeIn(tree, path, look));
}

/**
 * A plan's staged tree as real files, which all of its programs share. It is only a cache, and can be rebuilt
 * from the stage. Programs write in its scratch folder, and a scan of that finds what they have changed. One
 * method runs at a time.
 */
export abstract class Projection {
  /** All that the projection keeps on disk. */
  protected readonly folder: string;
  protected readonly scratch: string;
  /** The scratch folder as it was when its contents were last accounted for. */
  protected found = new FoundPaths();
  /** The version that programs see, of each path that is staged or lies in the scratch folder. */
  #shown = new Map<TreePath, Version>();
  /** Whether `found` is all that the scratch folder holds. */
  #isExact = true;
  /** The version of the changes at the last rebuild, unless the files have been changed since. */
  #builtFor: string | undefined;
  readonly #tick = new OpenTick();

  constructor(folder: string, scratch: string) {
    this.folder = folder;
    this.scratch = scratch;
  }

  /** Lets programs see all updates, and the user's latest files. Returns the folder to mount for them. */
  abstract reveal(tree: StagedTree, host: OverlayHost): Promise<string>;
  /** The paths that the scratch folder should hold, with their versions. */
  protected abstract versionsToHold(tree: StagedTree): Promise<Map<TreePath, Version>>;
  protected abstract nodeToHold(tree: StagedTree, path: TreePath): TreeNode | undefined;
  protected abstract rewriteHooks(): RewriteHooks<Transition>;
  /** The path by which the daemon reaches the files as programs see them. */
  protected abstract get livePath(): string;
  /** Whether a folder in the scratch folder may hide one of the user's. */
  protected abstract readonly hasOpaqueFolders: boolean;

  /** The user's paths that programs should see, and that something in the scratch folder keeps from them. */
  protected async coveredPaths(_tree: StagedTree): Promise<TreePath[]> {
    return [];
  }

  /** False only if nothing that the user has done since the last rebuild bears on the scratch folder. */
  protected async mayLagWorkspace(_tree: StagedTree): Promise<boolean> {
    return true;
  }

  /** Called for a file that has been changed while programs run, which may be watching it. */
  protected keepWatchesOn(_tree: StagedTree, _file: TreePath): void {}

  /** Call this when the last program has ended. */
  releaseWatches(): void {}

  /** A program that can write in the projection may start once this has resolved. */
  prepareForWriter(): Promise<void> {
    this.#isExact = false;
    return this.#tick.over();
  }

  /** Makes the files equal to `tree`, and drops all else. No program may be running. Returns whether any differed. */
  async rebuild(tree: StagedTree): Promise<boolean> {
    if (!this.#isExact) await this.discard(tree, false);
    if (this.#builtFor === tree.changes.version && !(await this.mayLagWorkspace(tree))) return false;
    this.#builtFor = undefined;
    const { version } = tree.changes;
    // The stage may change meanwhile, and only what it held before can count as shown.
    const staged = tree.changes.snapshot();
    const versions = await this.versionsToHold(tree);
    const transitions = await this.#transitionsTo(versions, tree);
    if (transitions.length > 0) await rewrite(this.scratch, transitions, this.rewriteHooks());
    this.#shown = versions;
    await eachPaced(staged, ([path, { entry }]) => versions.has(path) || versions.set(path, entry));
    if (transitions.length <= FEW_WRITTEN) await this.#noteWritten(transitions.map(({ path }) => path));
    else {
      using scan = this.#newScan(false);
      this.found = await scan.all();
    }
    this.#builtFor = version;
    return transitions.length > 0;
  }

  /**
   * Brings the files up to date while programs use them. It leaves alone what they have changed elsewhere. It
   * tries every path, and then throws the first error.
   */
  async update(tree: StagedTree): Promise<void> {
    this.#builtFor = undefined;
    const versions = await this.versionsToHold(tree);
    const pace = pacer();
    const outdated = await this.coveredPaths(tree);
    await eachPaced(versions, ([path, version]) => {
      if (this.#shown.get(path) !== (version ?? versionOf(tree, path))) outdated.push(path);
    });
    await eachPaced(this.#shown, ([path, shown]) => {
      if (!versions.has(path) && shown !== versionOf(tree, path)) outdated.push(path);
    });
    const written = new Set(await sortedPaced(outdated, (a, b) => (a < b ? -1 : 1)));
    const failures: unknown[] = [];
    for (const path of written) {
      // Noted before the file is copied, so that a change of the user's meanwhile is found next time.
      this.#noteShown(tree, path);
      this.#isExact = false;
      const node = nodeIn(tree, path);
      try {
        // A folder of the user's that had to be made again is empty, also in an overlay.
        if (await writeThrough(this.livePath, path, node))
          for (const name of unlessDenied(() => tree.names(path)) ?? []) written.add(childOf(path, name));
        else this.keepWatchesOn(tree, path);
      } catch (error) {
        this.#shown.set(path, OUTDATED);
        failures.push(error);
      }
      await this.#noteWritten([path]);
      if (!this.isOutdated(path)) this.#doubtUnlessAsWritten(path, node);
      await pace();
    }
    if (failures.length > 0) throw failures[0];
  }

  /** Adds what programs have changed to `draft`. The user's changes since `view` become conflicts. */
  async collect(draft: Draft, view: Baseline, isInUse: boolean): Promise<void> {
    using scan = this.#newScan(isInUse, draft.signal);
    const found = await scan.all();
    const changes = await this.#changesIn(found, draft.wholeTree, isInUse);
    let isAnyRecent = false;
    await eachPaced(changes, ([path, node]) => {
      if (node?.type === "file" && "source" in node) scan.unlock(path, node);
      isAnyRecent ||= isInUse && found.get(path)?.isRecent === true;
    });
    // A running program may still write these without changing their stamps, so they are copied after that.
    if (isAnyRecent) await this.#tick.over();
    const touched = await draft.put(changes, { kind: "program", view });
    const nodeAt = nodesOf(draft.wholeTree);
    await eachPaced(changes, ([path]) => this.#noteShown(draft.wholeTree, path, nodeAt));
    await eachPaced(touched, (path) => this.#noteShown(draft.wholeTree, path, nodeAt));
    this.found = found;
    this.#isExact = !isInUse;
  }

  /** Takes over the files that a killed daemon has left, so that `collect` finds what was not yet staged. */
  async adopt(tree: StagedTree, view: Baseline): Promise<void> {
    using scan = this.#newScan(false);
    const [found, expected] = [await scan.all(), (await this.versionsToHold(tree)).keys()];
    this.found = await scanBefore({ scratch: this.scratch, found, expected }, tree, view);
  }

  /** Marks what programs have changed, so that the next update or rebuild takes it back. */
  async discard(tree: StagedTree, isInUse: boolean): Promise<void> {
    using scan = this.#newScan(isInUse);
    const found = await scan.all();
    await eachPaced(await this.#changesIn(found, tree, isInUse), ([path, node]) => {
      // A socket or a pipe is never staged, and a running program may need it.
      if (node?.type !== "other" || versionOf(tree, path) !== null) this.#shown.set(path, OUTDATED);
    });
    this.found = found;
    this.#isExact = !isInUse;
  }

  /** Whether the next update will take back what a program has written at this path. */
  isOutdated(path: TreePath): boolean {
    return this.#shown.get(path) === OUTDATED;
  }

  /** Keeps an update from taking back the changes to these files. They count as not yet collected. */
  spare(tree: StagedTree, files: TreePath[]): void {
    for (const path of files.flatMap((file) => [...foldersAbove(file), file])) {
      const found = this.found.get(path);
      if (!found) continue;
      this.#builtFor = undefined;
      this.found.set(path, { ...found, stamp: undefined });
      this.#noteShown(tree, path);
    }
  }

  /** Whether programs may have changed this path, or a folder above it. It looks at no other path. */
  async mayHaveChanged(path: TreePath): Promise<boolean> {
    using scan = this.#newScan(false);
    for (const part of [...foldersAbove(path), path]) {
      const [{ found, isOpaque }, before] = [await scan.one(part), this.found.get(part)];
      if (!found !== !before || found?.stamp !== before?.stamp || isOpaque !== this.found.isOpaque(part))
        return true;
    }
    return false;
  }

  /** The disk space that programs have taken, beyond that of the tree's own files. */
  async writtenBytes(): Promise<number> {
    let blocks = 0;
    await eachPaced(this.found, ([path, { node }]) => {
      const version = this.#shown.get(path);
      if (version && version !== OUTDATED)
        blocks += node.type === "file" ? Math.ceil(diskBytesOf(node) / BLOCK_BYTES) : 1;
    });
    return Math.max(0, (await diskUsage(this.scratch)) - blocks * BLOCK_BYTES);
  }

  remove(): Promise<void> {
    return removeFolder(this.folder);
  }

  /** What has to be written so that the scratch folder holds just these versions. */
  async #transitionsTo(versions: Map<TreePath, Version>, tree: StagedTree): Promise<Transition[]> {
    const transitions: Transition[] = [];
    let present = 0;
    await eachPaced(this.found, ([path, { node: from }]) => {
      const version = versions.get(path);
      if (version !== undefined) present++;
      if (version === undefined) transitions.push({ path, from, to: undefined });
      else if (version !== this.#shown.get(path))
        transitions.push({ path, from, to: this.nodeToHold(tree, path) });
    });
    if (present < versions.size)
      await eachPaced(versions.keys(), (path) => {
        if (!this.found.get(path))
          transitions.push({ path, from: undefined, to: this.nodeToHold(tree, path) });
      });
    return transitions;
  }

  #noteShown(tree: StagedTree, path: TreePath, look?: Look): void {
    const version = versionOf(tree, path, look);
    if (version === null && !tree.changes.get(path)) this.#shown.delete(path);
    else this.#shown.set(path, version);
  }

  /** A program may change a path just after an update has written it. That must not pass for the update's own work. */
  #doubtUnlessAsWritten(path: TreePath, written: TreeNode | undefined): void {
    const found = this.found.get(path);
    // In an overlay, a folder may show without lying in the scratch folder.
    if (isAsWritten(found?.node, written) || (!found && isFolder(written))) return;
    const node = found?.node ?? written;
    if (node) this.found.set(path, { node, stamp: undefined });
  }

  #newScan(isInUse: boolean, signal?: AbortSignal): Scan {
    return new Scan(this.scratch, {
      findsOpaque: this.hasOpaqueFolders,
      earlier: this.found,
      tick: this.#tick,
      isInUse,
      signal,
    });
  }

  async #noteWritten(paths: TreePath[]): Promise<void> {
    if (paths.length === 0) return;
    using scan = this.#newScan(false);
    for (const path of paths.toSorted()) {
      for (const above of foldersAbove(path))
        if (isLocked(this.found.get(above)?.node)) await scan.one(above);
      const { found, isOpaque } = await scan.one(path);
      this.found.set(path, found);
      this.found.setOpaque(path, isOpaque);
    }
  }

  async #changesIn(found: FoundPaths, tree: StagedTree, isInUse: boolean): Promise<DesiredEntry[]> {
    const changes = await changesBetween(this.found, found, this.scratch, tree);
    if (changes.length > 0) this.#builtFor = undefined;
    if (isInUse)
      await eachPaced(changes, ([path, node]) => {
        if (node?.type === "file" && !this.found.get(path)) this.keepWatchesOn(tree, path);
      });
    return changes;
  }
}
