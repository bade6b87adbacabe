import { lstatSync } from "node:fs";
import { chmod, lchown, unlink } from "node:fs/promises";
import type { Blobs } from "../changes/blobs.ts";
import { type Entry, type FileChange, isFolder, isLeaf, isSame } from "../changes/changes.ts";
import { withFreshTimes } from "../changes/file-changes.ts";
import { create, type FolderModes, type PathTransition, rewrite } from "../changes/rewrite.ts";
import { eachFile, flush, hashFile } from "../disk/disk.ts";
import { isLocked, OWNER_READ, type OwnerAccess, unlessDenied } from "../disk/owner-access.ts";
import { childOf, foldersAbove, onDisk, parentOf, type TreePath } from "../tree/paths.ts";
import { DiskTree, nodeAt, type Tree } from "../tree/tree.ts";
import { ConflictError } from "./conflict.ts";
import type { OpenedFolders } from "./opened-folders.ts";
import { changesToRevert } from "./revert.ts";
import { addFile, identityOf, putBack, removeFile, replaceFile, type SwapPaths } from "./swap.ts";

export { ConflictError };

export interface TransferSettings {
  root: string;
  blobs: Blobs;
  ownerAccess: OwnerAccess;
  /** Part of each temporary file's name, so that recovery after a crash finds those files again. */
  tag: string;
  /** Give this if the transfer is to be recovered after a crash. */
  opened?: OpenedFolders;
}

/** Makes a list of changes to the user's files: all of them, or none. */
export class Transfer {
  readonly #root: string;
  readonly #blobs: Blobs;
  readonly #ownerAccess: OwnerAccess;
  readonly #changes: FileChange[];
  readonly #byPath: Map<TreePath, FileChange>;
  readonly #opened: OpenedFolders | undefined;
  readonly #temporaries = new Map<TreePath, TreePath>();
  /** The identity of each file and link when it was last compared, to notice a save since then. */
  readonly #identities = new Map<TreePath, string | undefined>();
  /** The paths that `carryOut` may have changed. Undefined after a crash, when any of them may have been. */
  #begun: Set<TreePath> | undefined;

  constructor(changes: FileChange[], { root, blobs, ownerAccess, tag, opened }: TransferSettings) {
    this.#ownerAccess = ownerAccess;
    this.#opened = opened;
    this.#root = root;
    this.#blobs = blobs;
    this.#changes = changes;
    this.#byPath = new Map(changes.map((change) => [change.path, change]));
    // A new file is prepared in the nearest folder that exists throughout, so one rename puts it in place.
    const stays = (folder: TreePath): boolean => {
      const change = this.#byPath.get(folder);
      return !change || (isFolder(change.from) && isFolder(change.to));
    };
    changes.forEach(({ path }, index) => {
      this.#temporaries.set(
        path,
        childOf(foldersAbove(path).findLast(stays) ?? "", `.toolward-${tag}-${index}`),
      );
    });
  }

  /**
   * Throws a ConflictError if the user has changed anything that would be overwritten or removed. It unlocks
   * nothing, so files that their owner may not read are checked only later, by `carryOut`.
   */
  check(): Promise<void> {
    return this.#check(undefined);
  }

  /** Makes the changes. If this throws, or is cut off by a crash, call `revert`. */
  async carryOut(): Promise<void> {
    const begun = new Set<TreePath>();
    this.#begun = begun;
    const changes = withFreshTimes(this.#changes);
    await this.#rewrite(changes, {
      // Copying is slow, so the check comes after it. That leaves little time for a conflict to arise unseen.
      choose: async (opened) => {
        await this.#prepareAll(changes);
        await this.#check(opened);
        for (const { path, from, to } of changes) if (!isLeaf(from) && isFolder(from ?? to)) begun.add(path);
        return changes;
      },
      swapped(path, isDone) {
        if (!isDone) throw new ConflictError([path]);
        begun.add(path);
      },
    });
    await this.#opened?.forget();
  }

  /**
   * Takes back whatever was done, and is safe to repeat.
   * Gives the paths that it left because the user changed them.
   */
  async revert(): Promise<TreePath[]> {
    const tree = new DiskTree(this.#root);
    await this.#opened?.close(tree);
    const changes = this.#changes.filter(({ path }) => this.#begun?.has(path) ?? true);
    let left: TreePath[] = [];
    // A path may be a locked folder before or after its change, and must be made writable in both cases.
    const affected = changes.map(({ path, from, to }) => ({
      path,
      from: isFolder(to) ? to : from,
      to: null,
    }));
    await this.#rewrite(affected, {
      choose: async (opened) => {
        await this.#clearTemporaries(tree);
        const holds = (path: TreePath, entry: Entry) => this.#holds(tree, path, entry, opened);
        const found = await changesToRevert(tree, changes, holds);
        left = found.left;
        await this.#prepareAll(found.back);
        return found.back;
      },
      swapped: (path, isDone) => void (isDone || left.push(path)),
    });
    await this.#opened?.forget();
    return left.sort();
  }

  async #check(opened: FolderModes | undefined): Promise<void> {
    const tree = new DiskTree(this.#root);
    const own = new Set(this.#temporaries.values());
    const conflictsOf = async ({ path, from, to, raced }: FileChange): Promise<TreePath[]> => {
      const hasFolder = this.#byPath.has(parentOf(path)) || isFolder(nodeAt(tree, parentOf(path)));
      if (raced || !hasFolder || !(await this.#holds(tree, path, from, opened))) return [path];
      if (!isFolder(from) || isFolder(to)) return [];
      const inside = tree.names(path).map((name) => childOf(path, name));
      return inside.filter((inner) => !this.#byPath.has(inner) && !own.has(inner));
    };
    const conflicts: TreePath[] = [];
    await eachFile(this.#changes, async (change) => {
      const found = await conflictsOf(change).catch((error: NodeJS.ErrnoException) => {
        if (error.code === "ENOENT") return [change.path];
        if (error.code === "EACCES" && !opened) return [];
        throw error;
      });
      for (const path of found) conflicts.push(path);
    });
    if (conflicts.length > 0) throw new ConflictError(conflicts.sort());
  }

  /**
   * Makes the locked folders around `affected` writable, makes
   * the changes that `choose` gives, and cleans up.
   */
  async #rewrite(
    affected: PathTransition[],
    hooks: {
      choose(opened: FolderModes): Promise<FileChange[]>;
      swapped(path: TreePath, isDone: boolean): void;
    },
  ): Promise<void> {
    const root = this.#root;
    const folders = new Set<TreePath>();
    await rewrite<PathTransition>(root, affected, {
      willOpen: async (opened) => this.#opened?.note(opened),
      choose: async (opened) => {
        const changes = await hooks.choose(opened);
        for (const { path } of changes) folders.add(parentOf(path));
        return changes;
      },
      remove: async ({ path }) =>
        hooks.swapped(path, await removeFile(this.#pathsOf(path), this.#identities.get(path))),
      place: async ({ path, from }, target) => {
        const { incoming, ...paths } = this.#pathsOf(path);
        const placing =
          from && !isFolder(from)
            ? replaceFile(incoming, paths, this.#identities.get(path))
            : addFile(incoming, target);
        hooks.swapped(path, await placing);
      },
      tidy: () => this.#clearTemporaries(new DiskTree(root)),
    });
    // A folder that is gone, or that its owner may not read, cannot be flushed.
    await eachFile(folders, (folder) =>
      flush(onDisk(root, folder)).catch(unless("ENOENT", "ENOTDIR", "EACCES", "ELOOP")),
    );
  }

  #pathsOf(path: TreePath): SwapPaths & { incoming: Buffer } {
    const temporary = this.#temporaries.get(path) ?? path;
    const at = (relative: TreePath): Buffer => onDisk(this.#root, relative);
    return { target: at(path), incoming: at(temporary), aside: at(asideOf(temporary)) };
  }

  #prepareAll(changes: FileChange[]): Promise<void> {
    const tree = new DiskTree(this.#root);
    return eachFile(changes, async ({ path, to }) => {
      const { incoming } = this.#pathsOf(path);
      const node = this.#blobs.nodeOf(to);
      if (node?.type === "symlink") await create(incoming, node);
      if (node?.type !== "file") return;
      // The file stays readable until it is flushed, since flushing has to open it.
      await create(incoming, { ...node, mode: node.mode | OWNER_READ });
      const old = nodeAt(tree, path);
      const owner = old?.type === "file" && lstatSync(old.source, { throwIfNoEntry: false });
      if (owner) await lchown(incoming, owner.uid, owner.gid).catch(unless("EPERM", "EINVAL"));
      await flush(incoming);
      if (isLocked(node)) await chmod(incoming, node.mode);
    });
  }

  /**
   * Removes the temporary files. One that was moved aside and is neither the old nor the new version is a
   * save of the user's, so it is put back.
   */
  #clearTemporaries(tree: Tree): Promise<void> {
    return eachFile(this.#changes, async ({ path, from, to }) => {
      const temporary = this.#temporaries.get(path) ?? path;
      const { incoming, ...paths } = this.#pathsOf(path);
      const aside = asideOf(temporary);
      // A folder that is still locked was never written in, so it holds no temporary file.
      const isThere = (at: TreePath): boolean => unlessDenied(() => nodeAt(tree, at)) !== undefined;
      if (isThere(temporary)) await unlink(incoming);
      if (!isThere(aside)) return;
      const holds = (entry: Entry) => this.#holds(tree, aside, entry, new Map());
      if ((await holds(from)) || (await holds(to))) await unlink(paths.aside);
      else putBack(paths);
    });
  }

  /**
   * Whether `path` holds the `expected` entry.
   * With `opened`, the folders' original modes, it also reads locked files.
   */
  async #holds(
    tree: Tree,
    path: TreePath,
    expected: Entry,
    opened: FolderModes | undefined,
  ): Promise<boolean> {
    const node = nodeAt(tree, path) ?? null;
    if (node?.type === "other") return false;
    if (node?.type === "directory")
      return isSame({ ...node, mode: opened?.get(path) ?? node.mode }, expected);
    if (node === null) return expected === null;
    this.#identities.set(path, identityOf(onDisk(this.#root, path)));
    // Read again after the identity was taken, so that a save between the two is not missed.
    const leaf = tree.node(path);
    if (leaf?.type !== "file") return leaf?.type === "symlink" && isSame(leaf, expected);
    if (expected?.type !== "file" || expected.size !== leaf.size || expected.mode !== leaf.mode) return false;
    return (await hashFile(opened ? this.#ownerAccess.open(leaf.source) : leaf.source)) === expected.hash;
  }
}

const asideOf = (temporary: TreePath): TreePath => `${temporary}-old`;

const unless =
  (...codes: string[]) =>
  (error: NodeJS.ErrnoException): void => {
    if (!codes.includes(error.code ?? "")) throw error;
  };
