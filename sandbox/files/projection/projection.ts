import { setTimeout as sleep } from "node:timers/promises";
import { pacer } from "../../base/pacer.ts";
import type { OverlayHost } from "../../contract/mount.ts";
import { type Baseline, FILE_CLOCK_TICK_MS } from "../changes/baseline.ts";
import { type Entry, isFolder } from "../changes/changes.ts";
import type { DesiredEntry, Draft } from "../changes/draft.ts";
import { type RewriteHooks, rewrite } from "../changes/rewrite.ts";
import type { StagedTree } from "../changes/staged-tree.ts";
import { diskUsage, removeFolder } from "../disk/disk.ts";
import { isLocked, unlessDenied } from "../disk/owner-access.ts";
import { childOf, foldersAbove, parentOf, type TreePath } from "../tree/paths.ts";
import { nodeAt, type TreeNode } from "../tree/tree.ts";
import { type FoundPaths, Scan, type ScanOptions } from "./scan.ts";
import { writeThrough } from "./write-through.ts";

/** Names what a tree has at a path: the stage's own entry, a stamp of the user's file, or null for nothing. */
export type Version = Entry | string;

export interface Transition {
  path: TreePath;
  from: TreeNode | undefined;
  to: TreeNode | undefined;
}

/** A version that no tree has, for a path that has to be written again. */
const OUTDATED = "outdated";
const BLOCK_BYTES = 4096;

export const versionOfNode = (node: TreeNode | undefined): Version =>
  !node || node.type === "other" ? null : node.type === "file" ? node.stamp : JSON.stringify(node);

const nodeIn = (tree: StagedTree, path: TreePath): TreeNode | undefined => {
  const node = unlessDenied(() => nodeAt(tree, path));
  return node?.type === "other" ? undefined : node;
};

function isAsWritten(found: TreeNode | undefined, written: TreeNode | undefined): boolean {
  if (found?.type !== "file" || written?.type !== "file")
    return versionOfNode(found) === versionOfNode(written);
  return found.size === written.size && Math.abs(found.mtime_ms - written.mtime_ms) < 1;
}

function versionOf(tree: StagedTree, path: TreePath): Version {
  const change = tree.changes.get(path);
  return change ? change.entry : versionOfNode(nodeIn(tree, path));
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
  protected found: FoundPaths = new Map();
  /** The version that programs see, of each path that is staged or lies in the scratch folder. */
  #shown = new Map<TreePath, Version>();
  /** Whether `found` is all that the scratch folder holds. */
  #isExact = true;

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
  protected abstract scanOptions(): Promise<Pick<ScanOptions, "isOpaque">>;

  /** The user's paths that programs should see, and that something in the scratch folder keeps from them. */
  protected async coveredPaths(_tree: StagedTree): Promise<TreePath[]> {
    return [];
  }

  /** Called for a file that has been changed while programs run, which may be watching it. */
  protected keepWatchesOn(_tree: StagedTree, _file: TreePath): void {}

  /** Call this when the last program has ended. */
  releaseWatches(): void {}

  /** Call this before a program starts that can write in the projection. */
  noteWriter(): void {
    this.#isExact = false;
  }

  /** Makes the files equal to `tree`, and drops all else. No program may be running. Returns whether any differed. */
  async rebuild(tree: StagedTree): Promise<boolean> {
    if (!this.#isExact) await this.discard(tree, false);
    const versions = await this.versionsToHold(tree);
    const transitions = [...new Set([...versions.keys(), ...this.found.keys()])]
      .filter(
        (path) =>
          !versions.has(path) || !this.found.has(path) || this.#shown.get(path) !== versions.get(path),
      )
      .map((path) => ({
        path,
        from: this.found.get(path)?.node,
        to: versions.has(path) ? this.nodeToHold(tree, path) : undefined,
      }));
    await rewrite(this.scratch, transitions, this.rewriteHooks());
    this.#shown = versions;
    for (const [path, { entry }] of tree.changes.snapshot()) versions.set(path, entry);
    await this.#noteWritten(transitions.map(({ path }) => path));
    return transitions.length > 0;
  }

  /**
   * Brings the files up to date while programs use them. It leaves alone what they have changed elsewhere. It
   * tries every path, and then throws the first error.
   */
  async update(tree: StagedTree): Promise<void> {
    const versions = await this.versionsToHold(tree);
    const pace = pacer();
    const outdated = await this.coveredPaths(tree);
    for (const path of new Set([...versions.keys(), ...this.#shown.keys()])) {
      if (this.#shown.get(path) !== (versions.get(path) ?? versionOf(tree, path))) outdated.push(path);
      await pace();
    }
    const written = new Set(outdated.sort());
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
    using scan = await this.#newScan(isInUse);
    const changes = await this.#changesIn(scan, draft.wholeTree, isInUse);
    // A second write in the same tick of the clock leaves a file's stamp as it is, so that tick must be over first.
    if (changes.some(([path]) => Number.isNaN(scan.found.get(path)?.changed_ms)))
      await sleep(FILE_CLOCK_TICK_MS + 1);
    for (const [path] of changes) {
      const node = scan.found.get(path)?.node;
      if (node?.type === "file") scan.unlock(path, node);
    }
    const touched = await draft.put(changes, { kind: "program", view });
    for (const path of [...changes.map(([changed]) => changed), ...touched])
      this.#noteShown(draft.wholeTree, path);
    this.found = scan.found;
    this.#isExact = !isInUse;
  }

  /** Marks what programs have changed, so that the next update or rebuild takes it back. */
  async discard(tree: StagedTree, isInUse: boolean): Promise<void> {
    using scan = await this.#newScan(isInUse);
    for (const [path, node] of await this.#changesIn(scan, tree, isInUse)) {
      // A socket or a pipe is never staged, and a running program may need it.
      if (node?.type !== "other" || versionOf(tree, path) !== null) this.#shown.set(path, OUTDATED);
    }
    this.found = scan.found;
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
      this.found.set(path, { ...found, stamp: undefined });
      this.#noteShown(tree, path);
    }
  }

  /** Whether programs may have changed this path, or a folder above it. It looks at no other path. */
  async mayHaveChanged(path: TreePath): Promise<boolean> {
    using scan = await this.#newScan(false);
    return [...foldersAbove(path), path].some((part) => {
      const [now, before] = [scan.one(part), this.found.get(part)];
      return !now !== !before || now?.stamp !== before?.stamp || now?.isOpaque !== before?.isOpaque;
    });
  }

  /** The disk space that programs have taken, beyond that of the tree's own files. */
  async writtenBytes(): Promise<number> {
    let blocks = 0;
    for (const [path, { node }] of this.found) {
      const version = this.#shown.get(path);
      if (version && version !== OUTDATED)
        blocks += node.type === "file" ? Math.ceil(node.size / BLOCK_BYTES) : 1;
    }
    return Math.max(0, (await diskUsage(this.scratch)) - blocks * BLOCK_BYTES);
  }

  remove(): Promise<void> {
    return removeFolder(this.folder);
  }

  #noteShown(tree: StagedTree, path: TreePath): void {
    const version = versionOf(tree, path);
    if (version === null && !tree.changes.get(path)) this.#shown.delete(path);
    else this.#shown.set(path, version);
  }

  /** A program may change a path just after an update has written it. That must not pass for the update's own work. */
  #doubtUnlessAsWritten(path: TreePath, written: TreeNode | undefined): void {
    const found = this.found.get(path);
    // In an overlay, a folder may show without lying in the scratch folder.
    if (isAsWritten(found?.node, written) || (!found && isFolder(written))) return;
    const node = found?.node ?? written;
    if (node) this.found.set(path, { changed_ms: Number.NaN, ...found, node, stamp: undefined });
  }

  async #newScan(isInUse: boolean): Promise<Scan> {
    return new Scan(this.scratch, { ...(await this.scanOptions()), earlier: this.found, isInUse });
  }

  async #noteWritten(paths: TreePath[]): Promise<void> {
    using scan = await this.#newScan(false);
    const pace = pacer();
    for (const path of paths.toSorted()) {
      for (const above of foldersAbove(path)) if (isLocked(this.found.get(above)?.node)) scan.one(above);
      const found = scan.one(path);
      if (found) this.found.set(path, found);
      else this.found.delete(path);
      await pace();
    }
  }

  /** An overlay's whiteouts are among the result. They are devices, which a draft takes as removals. */
  async #changesIn(scan: Scan, tree: StagedTree, isInUse: boolean): Promise<DesiredEntry[]> {
    const found = await scan.all();
    const changes: DesiredEntry[] = [];
    const replaced = new Set<TreePath>();
    const pace = pacer();
    for (const [path, { node, stamp, isOpaque }] of found) {
      const before = this.found.get(path);
      if (stamp === undefined || stamp !== before?.stamp) changes.push([path, node]);
      if (isInUse && !before && node.type === "file") this.keepWatchesOn(tree, path);
      // A folder that was removed and made again hides all that the old one held, at any depth.
      const isReplaced = replaced.has(parentOf(path)) || (isOpaque && !before?.isOpaque);
      if (isReplaced && isFolder(node) && isFolder(nodeIn(tree, path))) {
        replaced.add(path);
        const held = (unlessDenied(() => tree.names(path)) ?? []).map((name) => childOf(path, name));
        for (const inner of held) if (!found.has(inner)) changes.push([inner, null]);
      }
      await pace();
    }
    for (const path of this.found.keys()) if (!found.has(path)) changes.push([path, null]);
    return changes;
  }
}
