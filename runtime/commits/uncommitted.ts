import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { collectPaced, eachPaced } from "../../sandbox/base/paced.ts";
import { pacer } from "../../sandbox/base/pacer.ts";
import { type FileChange, isLeaf } from "../../sandbox/files/changes/changes.ts";
import { changesToApply } from "../../sandbox/files/changes/file-changes.ts";
import type { StagedTree } from "../../sandbox/files/changes/staged-tree.ts";
import { unlessDenied } from "../../sandbox/files/disk/owner-access.ts";
import { foldersAbove, listed, type TreePath } from "../../sandbox/files/tree/paths.ts";
import { DiskTree, nodeAt, type TreeNode } from "../../sandbox/files/tree/tree.ts";
import { lastValue } from "../../sandbox/process/contents/git/config.ts";
import type { CheckedObjects } from "./checked-objects.ts";
import type { Destination } from "./destination.ts";
import type { UserRepository } from "./user-repository.ts";
import { type Files, WorkingFiles } from "./working-files.ts";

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
    await eachPaced(await changesToApply(tree.changes), (change) => {
      if (isLeaf(change.from) || isLeaf(change.to)) changes.set(destination.prefix + change.path, change);
    });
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
    if (!head) return undefined;
    const bases: Files = new Map();
    for (const earlier of heads.slice(1))
      await eachPaced(await this.#differences(earlier, head), (path) => {
        const base = this.#changes.get(path)?.from;
        if (base !== undefined && !(base?.type === "file" && base.uncopied))
          bases.set(path, tree.blobs.nodeOf(base));
      });
    if (bases.size === 0) return head;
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
    const { tracked, submodules } = await this.#pathsIn(base);
    const untracked = await collectPaced(this.#changes, ([path, { to }]) =>
      isLeaf(to) && !tracked.has(path) ? path : undefined,
    );
    const ignored = await this.#working.ignored(untracked);
    const files: Files = parent && isHead ? await this.#takenBack(parent, submodules) : new Map();
    await eachPaced(this.#changes, ([path, { to }]) => {
      if (!ignored.has(path) && !this.#isLeftToSubmodule(path, submodules))
        files.set(path, tree.blobs.nodeOf(to));
    });
    await this.#refuseFiltered(files);
    const written = await this.#working.treeWith(base, files);
    if (written === (await checked.git.text(["rev-parse", `${base}^{tree}`]))) return undefined;
    return checked.commit(written, parent, `Uncommitted changes of plan ${checked.plan.id}`);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#working[Symbol.asyncDispose]();
  }

  /** The files that the plan's commits change, and that it has since made as they were. The stage has no change for them. */
  async #takenBack(head: string, submodules: Set<TreePath>): Promise<Files> {
    const { tree, checked, destination } = this.#parts;
    const { prefix, settings } = destination;
    const files: Files = new Map();
    // In a sparse checkout, a file that is missing need not have been removed.
    if (lastValue(settings, "core.sparsecheckout") === "true") return files;
    const count = Number(`${await checked.walk([head], ["--first-parent", "--count"])}`);
    const start = (await checked.git.commitOf(`${head}~${count}`)) ?? this.#emptyTree;
    const pace = pacer();
    for (const path of await this.#differences(start, head)) {
      const isSeen = path.startsWith(prefix) && !tree.hidden.has(path.slice(prefix.length), false);
      if (isSeen && !this.#changes.has(path) && !submodules.has(path)) files.set(path, this.#nodeAt(path));
      await pace();
    }
    if (files.size === 0) return files;
    for (const path of await this.#differences(start, await this.#working.treeWith(start, files)))
      files.delete(path);
    return files;
  }

  /** A commit cannot hold a submodule's files. That is no loss only if it is the plan that checked the submodule out. */
  #isLeftToSubmodule(path: TreePath, submodules: Set<TreePath>): boolean {
    const submodule = submodules.size > 0 && foldersAbove(path).find((folder) => submodules.has(folder));
    if (submodule && nodeAt(this.#top, `${submodule}/.git`))
      throw new Error(`it changes ${listed([path])}, which lies in a submodule`);
    return Boolean(submodule);
  }

  /** Without its filter, a file that should be encrypted or kept in Git LFS would be committed as it is. */
  async #refuseFiltered(files: Files): Promise<void> {
    const { settings } = this.#parts.destination;
    const filters = settings.flatMap(
      ({ key }) => /(?<=^filter\.).+(?=\.(?:clean|process)$)/s.exec(key) ?? [],
    );
    const filtered = await this.#working.filtered(files, filters);
    if (filtered.length > 0)
      throw new Error(`git would pass ${listed(filtered)} through a filter, and Toolward runs none`);
  }

  async #pathsIn(tree: string): Promise<Record<"tracked" | "submodules", Set<TreePath>>> {
    const [tracked, submodules] = [new Set<TreePath>(), new Set<TreePath>()];
    await eachPaced(await this.#parts.checked.git.fields(["ls-tree", "-r", "-z", tree]), (entry) =>
      (entry.startsWith(SUBMODULE_MODE) ? submodules : tracked).add(entry.slice(entry.indexOf("\t") + 1)),
    );
    return { tracked, submodules };
  }

  #differences(from: string, to: string): Promise<TreePath[]> {
    return this.#parts.checked.git.fields(["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to]);
  }

  /** What the plan has at a path from the repository's top. Outside the workspace, it is the user's file. */
  #nodeAt(path: TreePath): TreeNode | undefined {
    const { tree, destination } = this.#parts;
    const { prefix } = destination;
    const [view, inView] = path.startsWith(prefix) ? [tree, path.slice(prefix.length)] : [this.#top, path];
    // Most paths hold nothing, which is far quicker to tell than whether a link leads there.
    return unlessDenied(() => view.node(inView) && nodeAt(view, inView));
  }
}
