import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { pacer } from "../../sandbox/base/pacer.ts";
import { type FileChange, isLeaf } from "../../sandbox/files/changes/changes.ts";
import { changesToApply } from "../../sandbox/files/changes/file-changes.ts";
import type { StagedTree } from "../../sandbox/files/changes/staged-tree.ts";
import { unlessDenied } from "../../sandbox/files/disk/owner-access.ts";
import { listed, parentOf, type TreePath } from "../../sandbox/files/tree/paths.ts";
import { DiskTree, nodeAt, type TreeNode } from "../../sandbox/files/tree/tree.ts";
import { lastValue } from "../../sandbox/process/contents/git/config.ts";
import type { CheckedObjects } from "./checked-objects.ts";
import type { Destination } from "./destination.ts";
import type { UserRepository } from "./user-repository.ts";
import { type Files, isTrackable, WorkingFiles } from "./working-files.ts";

const SUBMODULE_MODE = "160000";

interface UncommittedParts {
  tree: StagedTree;
  checked: CheckedObjects;
  repository: UserRepository;
  destination: Destination;
}

/** What a plan has changed in its files, as a commit. */
export class Uncommitted implements AsyncDisposable {
  readonly #parts: UncommittedParts;
  readonly #working: WorkingFiles;
  /** By path from the repository's top. */
  readonly #changes: Map<TreePath, FileChange>;
  readonly #emptyTree: string;
  readonly #top: DiskTree;

  private constructor(parts: UncommittedParts, changes: Map<TreePath, FileChange>, emptyTree: string) {
    this.#parts = parts;
    this.#working = new WorkingFiles(parts.checked, (path) => this.#nodeAt(path));
    this.#changes = changes;
    this.#emptyTree = emptyTree;
    this.#top = new DiskTree(parts.repository.folders.top);
  }

  static async of(parts: UncommittedParts): Promise<Uncommitted> {
    const { tree, checked, repository, destination } = parts;
    for (const name of ["info/exclude", "info/attributes"]) {
      const file = join(repository.folders.common_folder, name);
      if (existsSync(file)) await cp(file, join(checked.folder, name), { dereference: true });
    }
    const changes = new Map<TreePath, FileChange>();
    const pace = pacer();
    for (const change of await changesToApply(tree.changes)) {
      if (isLeaf(change.from) || isLeaf(change.to)) changes.set(destination.prefix + change.path, change);
      await pace();
    }
    return new Uncommitted(parts, changes, await checked.git.text(["mktree"]));
  }

  /**
   * The user's commit that the plan worked on. If the user has since committed to the plan's files, it is an earlier
   * one than HEAD, or the branch would take those commits back unseen.
   */
  async startingPoint(): Promise<string | undefined> {
    const { tree, checked, repository } = this.#parts;
    const heads = await repository.headsSince(checked.plan.created_ms);
    const [head] = heads;
    const bases: Files = new Map();
    for (const earlier of heads.slice(1))
      for (const path of await this.#differences(earlier, head)) {
        const base = this.#changes.get(path)?.from;
        if (base !== undefined && !(base?.type === "file" && base.uncopied))
          bases.set(path, tree.blobs.nodeOf(base));
      }
    if (!head || bases.size === 0) return head;
    const seen = await this.#working.treeWith(head, bases);
    const distances: number[] = [];
    for (const each of heads)
      distances.push((await this.#differences(each, seen)).filter((it) => bases.has(it)).length);
    return heads[distances.indexOf(Math.min(...distances))];
  }

  /** The commit on top of `parent`, or undefined if that has all the changes. `isHead` if the plan has it checked out. */
  async commitOn(parent: string | undefined, isHead: boolean): Promise<string | undefined> {
    const { tree, checked } = this.#parts;
    const base = parent ?? this.#emptyTree;
    const tracked = await this.#modesIn(base);
    const untracked = [...this.#changes].filter(([path, { to }]) => isLeaf(to) && !tracked.has(path));
    const ignored = await this.#working.ignored(untracked.map(([path]) => path));
    const files: Files = parent && isHead ? await this.#takenBack(parent, tracked) : new Map();
    const pace = pacer();
    for (const [path, { to }] of this.#changes) {
      if (!ignored.has(path) && (isLeaf(to) || tracked.has(path) || this.#submoduleOf(path, tracked)))
        files.set(path, tree.blobs.nodeOf(to));
      await pace();
    }
    await this.#leaveOutSubmodules(files, tracked);
    await this.#refuseFiltered(files);
    const written = await this.#working.treeWith(base, files);
    if (written === (await checked.git.text(["rev-parse", `${base}^{tree}`]))) return undefined;
    return checked.commit(written, parent, `Uncommitted changes of plan ${checked.plan.id}`);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#working[Symbol.asyncDispose]();
  }

  /** The files that the plan's commits change, and that it has since made as they were. The stage has no change for them. */
  async #takenBack(head: string, tracked: Map<TreePath, string>): Promise<Files> {
    const { tree, checked, destination } = this.#parts;
    const { prefix, settings } = destination;
    const files: Files = new Map();
    const oldest = /(.*)\n$/.exec(
      `${await checked.walk([head], ["--first-parent", "--parents"])}`.slice(-1000),
    );
    // In a sparse checkout, a file that is missing need not have been removed.
    if (!oldest || lastValue(settings, "core.sparsecheckout") === "true") return files;
    const start = oldest[1]?.split(" ")[1] ?? this.#emptyTree;
    const pace = pacer();
    for (const path of await this.#differences(start, head)) {
      const isSeen = path.startsWith(prefix) && !tree.hidden.has(path.slice(prefix.length), false);
      if (isSeen && !this.#changes.has(path) && tracked.get(path) !== SUBMODULE_MODE)
        files.set(path, this.#nodeAt(path));
      await pace();
    }
    if (files.size === 0) return files;
    for (const path of await this.#differences(start, await this.#working.treeWith(start, files)))
      files.delete(path);
    return files;
  }

  /** A commit cannot hold a submodule's files. Those of one that only the plan has checked out are no change of its own. */
  async #leaveOutSubmodules(files: Files, tracked: Map<TreePath, string>): Promise<void> {
    const pace = pacer();
    for (const path of files.keys()) {
      const submodule = this.#submoduleOf(path, tracked);
      if (submodule && nodeAt(this.#top, `${submodule}/.git`))
        throw new Error(`it changes ${listed([path])}, which lies in a submodule`);
      if (submodule) files.delete(path);
      await pace();
    }
  }

  #submoduleOf(path: TreePath, tracked: Map<TreePath, string>): TreePath | undefined {
    for (let folder = parentOf(path); folder !== ""; folder = parentOf(folder))
      if (tracked.get(folder) === SUBMODULE_MODE) return folder;
    return undefined;
  }

  /** Without its filter, a file that should be encrypted or kept in Git LFS would be committed as it is. */
  async #refuseFiltered(files: Files): Promise<void> {
    const { settings } = this.#parts.destination;
    const filters = settings.flatMap(
      ({ key }) => /(?<=^filter\.).+(?=\.(?:clean|process)$)/s.exec(key) ?? [],
    );
    const present = [...files.keys().filter((path) => isTrackable(files.get(path)))];
    const filtered = await this.#working.filtered(present, filters);
    if (filtered.length > 0)
      throw new Error(`git would pass ${listed(filtered)} through a filter, and Toolward runs none`);
  }

  async #modesIn(tree: string): Promise<Map<TreePath, string>> {
    const modes = new Map<TreePath, string>();
    const pace = pacer();
    for (const entry of await this.#parts.checked.git.fields(["ls-tree", "-r", "-z", tree])) {
      modes.set(entry.slice(entry.indexOf("\t") + 1), entry.slice(0, entry.indexOf(" ")));
      await pace();
    }
    return modes;
  }

  #differences(from: string, to = this.#emptyTree): Promise<TreePath[]> {
    return this.#parts.checked.git.fields(["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to]);
  }

  /** What the plan has at a path from the repository's top. Outside the workspace, it is the user's file. */
  #nodeAt(path: TreePath): TreeNode | undefined {
    const { tree, destination } = this.#parts;
    const { prefix } = destination;
    return unlessDenied(() =>
      path.startsWith(prefix) ? nodeAt(tree, path.slice(prefix.length)) : nodeAt(this.#top, path),
    );
  }
}
