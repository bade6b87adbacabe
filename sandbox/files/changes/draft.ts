import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { pacer } from "../../base/pacer.ts";
import { eachFile } from "../disk/disk.ts";
import type { DiskQuota } from "../disk/disk-quota.ts";
import type { OwnerAccess } from "../disk/owner-access.ts";
import { isReplaced } from "../disk/pinned.ts";
import { hiddenError } from "../tree/hidden.ts";
import { foldCase } from "../tree/letter-case.ts";
import { childOf, FileError, foldersAbove, nameOf, parentOf, shown, type TreePath } from "../tree/paths.ts";
import { type FileNode, nodeAt, type TreeNode, walkTree } from "../tree/tree.ts";
import type { Baseline } from "./baseline.ts";
import { BaseVersions, type JobHistory, type UserFiles, type Writer } from "./bases.ts";
import {
  blobsOf,
  ChangeSet,
  type Edit,
  type Entry,
  isFolder,
  isLeaf,
  isSame,
  type StagedChange,
  type StoredFile,
} from "./changes.ts";
import { type DesiredEntry, isRemoval, withoutHidden } from "./desired.ts";
import type { SeenCopies } from "./seen-files.ts";
import { StagedTree } from "./staged-tree.ts";

export type { DesiredEntry };

/** Node can read the umask only by setting it, so it is read once, before any other thread makes files. */
const UMASK = process.umask();
export const NEW_FILE_MODE = 0o666 & ~UMASK;
export const NEW_FOLDER: Entry = { type: "directory", mode: 0o777 & ~UMASK };

/** A program that still runs may remove or replace a file as it is copied. The next look at its files finds that. */
function unlessReplaced(error: NodeJS.ErrnoException): undefined {
  if (!isReplaced(error)) throw error;
}

/** Node sets times to the microsecond, so a file that it has copied can differ by a little. */
const isUntouched = (a: Entry, b: Entry): boolean =>
  isSame(a, b) && (a?.type !== "file" || b?.type !== "file" || Math.abs(a.mtime_ms - b.mtime_ms) < 0.003);

/** The parts of its plan's stage that a draft works with. */
export interface StageParts {
  readonly tree: StagedTree;
  readonly quota: DiskQuota;
  readonly seenCopies: SeenCopies;
  readonly ownerAccess: OwnerAccess;
}

/**
 * One job's changes. They join the stage in the same commit that records the job's success, so a job that
 * fails, is cancelled or is cut off by a crash leaves nothing to roll back.
 */
export class Draft {
  readonly tree: StagedTree;
  /** Like `tree`, but it also sees into folders that the user has locked. It is never shown to a tool. */
  readonly wholeTree: StagedTree;
  readonly bases: BaseVersions;
  /** The hidden paths at which programs had written when their changes were last put. None of that is staged. */
  hiddenWrites: TreePath[] = [];
  readonly #stage: StageParts;
  readonly #hashes = new Set<string>();
  #bytes = 0;

  constructor(stage: StageParts, history?: JobHistory) {
    const { workspace, changes, blobs } = stage.tree;
    this.#stage = stage;
    this.tree = new StagedTree(workspace, new ChangeSet(changes), blobs);
    this.wholeTree = new StagedTree(stage.ownerAccess.into(workspace), this.tree.changes, blobs);
    const userFiles: UserFiles = {
      look: (path) => nodeAt(this.wholeTree.workspace, path),
      take: (node) => this.#keep(node ?? null, stage.ownerAccess),
      takeSeen: (file) => this.#keepSeen(file),
    };
    this.bases = new BaseVersions(workspace, userFiles, history);
  }

  /** Whether the draft has stored a blob that these edits do not use. */
  hasBlobsBeyond(edits: Edit[]): boolean {
    return !this.#hashes.isSubsetOf(
      new Set(edits.flatMap(([, change]) => blobsOf(change)).map(({ hash }) => hash)),
    );
  }

  async keepBytes(bytes: Buffer): Promise<string> {
    this.#count(bytes.length);
    const hash = await this.tree.blobs.putBytes(bytes);
    this.#hashes.add(hash);
    return hash;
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
    const wanted = await this.#complete(desired);
    if (changes.size + wanted.size > SANDBOX_LIMITS.paths_per_job) {
      throw new FileError("EDQUOT", `one job may change ${SANDBOX_LIMITS.paths_per_job} paths`);
    }
    if (this.tree.ignoresCase) this.#assertDistinct(wanted);
    const mayRestoreRemoved = writer.kind === "program" && this.#removesWhatUserRemoved(desired, writer.view);
    const made = new Map<TreePath, StagedChange>();
    await eachFile(wanted, async ([path, want]) => {
      try {
        const entry = await (writer.kind === "tool"
          ? this.#keep(want, this.#stage.ownerAccess)
          : this.#keep(want, undefined).catch(unlessReplaced));
        const staged = changes.get(path);
        if (entry === undefined || (writer.kind === "program" && staged && isUntouched(staged.entry, entry)))
          return;
        made.set(path, { ...(await this.bases.of({ path, entry, writer, staged })), entry });
      } catch (error) {
        throw explained(error as NodeJS.ErrnoException, path);
      }
    });
    for (const [path, change] of made) {
      if (mayRestoreRemoved && change.base === null && isLeaf(change.entry)) change.raced = true;
      // A path that is back to its base leaves the stage.
      // A folder stays, since there may be changes inside it.
      changes.set(path, isSame(change.base, change.entry) && !isFolder(change.entry) ? undefined : change);
    }
    return [...wanted.keys()];
  }

  /**
   * Whether a program has removed a path that the user deleted or moved while it ran. If the program moved that
   * path, the files that it added would bring back what the user took away.
   */
  #removesWhatUserRemoved(desired: DesiredEntry[], view: Baseline): boolean {
    const isGone = (path: TreePath): boolean =>
      !nodeAt(this.wholeTree, path) && !nodeAt(this.wholeTree.workspace, path);
    return desired.some(
      ([path, want]) => isRemoval(want) && isGone(path) && view.ofAbsent(path) === "changed",
    );
  }

  async #complete(desired: DesiredEntry[]): Promise<Map<TreePath, TreeNode | Entry>> {
    const tree = this.wholeTree;
    const pace = pacer();
    const wanted = new Map(desired);
    const gone = new Set<TreePath>();
    for (const [path, want] of [...wanted]) {
      if (path.length > SANDBOX_LIMITS.path_bytes || nameOf(path).length > SANDBOX_LIMITS.file_name_bytes) {
        throw new FileError("ENAMETOOLONG", `the path "${shown(path).slice(0, 100)}…" is too long`);
      }
      // Skip the removal of a path that is already gone, or its folders would be created again for it.
      if (isRemoval(want) && !nodeAt(tree, path)) {
        wanted.delete(path);
        continue;
      }
      for (const folder of foldersAbove(path)) {
        if (wanted.has(folder) || isFolder(tree.changes.get(folder)?.entry)) continue;
        const existing = nodeAt(tree, folder);
        wanted.set(folder, existing?.type === "directory" ? existing : NEW_FOLDER);
      }
      if (!isFolder(want) && !gone.has(path) && isFolder(nodeAt(tree, path))) {
        for (const [inner] of walkTree(tree, path)) {
          wanted.set(inner, null);
          gone.add(inner);
          await pace();
        }
      }
      await pace();
    }
    return wanted;
  }

  /**
   * Throws if two names differ only in case. A command can make such a pair on the stage's file system, but
   * the workspace's could not hold it.
   */
  #assertDistinct(wanted: Map<TreePath, TreeNode | Entry>): void {
    const tree = this.wholeTree;
    const willExist = (path: TreePath): boolean => (wanted.get(path) ?? { type: "other" }).type !== "other";
    for (const [folder, paths] of Map.groupBy(wanted.keys().filter(willExist), parentOf)) {
      const present = isFolder(nodeAt(tree, folder)) ? tree.names(folder) : [];
      const untouched = present.map((name) => childOf(folder, name)).filter((path) => !wanted.has(path));
      const taken = new Map(untouched.map((path) => [foldCase(path), path]));
      for (const path of paths) {
        const clash = taken.get(foldCase(path));
        if (clash !== undefined) {
          const names = `"${shown(clash)}" and "${shown(path)}"`;
          throw new FileError(
            "EEXIST",
            `${names} are one name here: the workspace's file system ignores case`,
          );
        }
        taken.set(foldCase(path), path);
      }
    }
  }

  /** Stores a file's bytes, and gives its entry. Sockets, pipes and devices are not staged, and give null. */
  async #keep(wanted: TreeNode | Entry, access: OwnerAccess | undefined): Promise<Entry> {
    if (wanted?.type === "other") return null;
    if (wanted?.type !== "file" || "hash" in wanted) return wanted;
    return this.#copy(wanted, access);
  }

  async #keepSeen(file: StoredFile): Promise<Entry | undefined> {
    const source = this.#stage.seenCopies.sourceOf(file);
    const kept = await this.#copy({ ...file, source }).catch(() => undefined);
    return kept?.hash === file.hash ? kept : undefined;
  }

  async #copy(node: Omit<FileNode, "stamp">, access?: OwnerAccess): Promise<StoredFile> {
    const { mode, mtime_ms, source, size } = node;
    this.#count(size);
    const blob = await this.tree.blobs.putFile(source, size, access);
    this.#hashes.add(blob.hash);
    return { type: "file", mode, mtime_ms, ...blob };
  }

  #count(bytes: number): void {
    const refusal = this.#stage.quota.refusalOf(this.#bytes + bytes);
    if (refusal) throw refusal;
    this.#bytes += bytes;
  }
}

/** Rewords a system error, whose own message would name the daemon's paths and not the user's file. */
function explained(error: NodeJS.ErrnoException, path: TreePath): Error {
  if (error instanceof FileError) return error;
  const name = JSON.stringify(shown(path));
  if (error.code === "ENOENT")
    return new FileError("EAGAIN", `${name} was removed while it was being staged`);
  if (error.code !== "EACCES") return error;
  return new FileError("EACCES", `${name} cannot be read, so a change of it could not be undone`);
}
