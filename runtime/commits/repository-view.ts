import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { eachPaced } from "../../sandbox/base/paced.ts";
import { type FileChange, isLeaf } from "../../sandbox/files/changes/changes.ts";
import { changesToApply } from "../../sandbox/files/changes/file-changes.ts";
import type { StagedTree } from "../../sandbox/files/changes/staged-tree.ts";
import { unlessDenied } from "../../sandbox/files/disk/owner-access.ts";
import type { TreePath } from "../../sandbox/files/tree/paths.ts";
import { DiskTree, nodeAt, type Tree, type TreeNode } from "../../sandbox/files/tree/tree.ts";
import type { CheckedObjects } from "./checked-objects.ts";
import type { Destination } from "./destination.ts";
import type { UserRepository } from "./user-repository.ts";
import { WorkingFiles } from "./working-files.ts";

export interface RepositoryViewParts {
  tree: StagedTree;
  checked: CheckedObjects;
  /** Undefined if the apply will make it. */
  repository?: UserRepository;
  destination: Destination;
}

/** Most paths hold nothing, which is far quicker to tell than whether a link leads there. */
const nodeIn = (tree: Tree, path: TreePath): TreeNode | undefined =>
  unlessDenied(() => tree.node(path) && nodeAt(tree, path));

/** Whether a path from the repository's top is hidden from the plan, or lies outside its workspace. */
export const isUnseen = ({ hidden }: StagedTree, { prefix }: Destination, path: TreePath): boolean =>
  !path.startsWith(prefix) || hidden.has(path.slice(prefix.length), false);

/** A plan's files and the user's, by path from the repository's top, to be compared with commits. */
export class RepositoryView implements AsyncDisposable {
  readonly parts: RepositoryViewParts;
  /** The plan's changes to files and links. */
  readonly changes = new Map<TreePath, FileChange>();
  readonly working: WorkingFiles;
  readonly emptyTree: string;
  readonly #top: DiskTree;

  private constructor(parts: RepositoryViewParts, emptyTree: string) {
    this.parts = parts;
    this.working = new WorkingFiles(parts.checked, (path) => this.planNode(path));
    this.emptyTree = emptyTree;
    this.#top = new DiskTree(parts.repository?.folders.top ?? parts.destination.workspace);
  }

  static async of(parts: RepositoryViewParts): Promise<RepositoryView> {
    const { tree, checked, repository, destination } = parts;
    for (const name of ["info/exclude", "info/attributes"]) {
      const file = repository && join(repository.folders.common_folder, name);
      if (file && existsSync(file)) await cp(file, join(checked.folder, name), { dereference: true });
    }
    const view = new RepositoryView(parts, await checked.git.text(["mktree"]));
    await eachPaced(await changesToApply(tree.changes), (change) => {
      if (isLeaf(change.from) || isLeaf(change.to))
        view.changes.set(destination.prefix + change.path, change);
    });
    return view;
  }

  /** Outside the workspace, it is the user's file. */
  planNode(path: TreePath): TreeNode | undefined {
    const { prefix } = this.parts.destination;
    return path.startsWith(prefix) ? nodeIn(this.parts.tree, path.slice(prefix.length)) : this.userNode(path);
  }

  userNode(path: TreePath): TreeNode | undefined {
    return nodeIn(this.#top, path);
  }

  isUnseen(path: TreePath): boolean {
    return isUnseen(this.parts.tree, this.parts.destination, path);
  }

  /** By the user's rules, without the plan's changes to them. */
  async ignoredByUser(paths: TreePath[]): Promise<Set<TreePath>> {
    if (paths.length === 0) return new Set();
    await using working = new WorkingFiles(this.parts.checked, (path) => this.userNode(path));
    return await working.ignored(paths);
  }

  differences(from: string, to: string): Promise<TreePath[]> {
    return this.parts.checked.git.fields(["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to]);
  }

  /** The user's HEAD, and where `tip` parts from it. The empty tree stands for none. */
  async forkOf(tip: string): Promise<{ head: string; bases: string[] }> {
    const { checked, repository } = this.parts;
    const head = await repository?.git.commitOf("HEAD");
    const found = head ? await checked.git.run(["merge-base", "--all", head, tip], undefined, 1) : "";
    return { head: head ?? this.emptyTree, bases: `${found}`.match(/\w+/g) ?? [this.emptyTree] };
  }

  /** The paths that a merge of `tip` into the user's HEAD would bring changes to. */
  async changedBy(tip: string): Promise<Set<TreePath>> {
    const paths = new Set<TreePath>();
    for (const base of (await this.forkOf(tip)).bases)
      await eachPaced(await this.differences(base, tip), (path) => paths.add(path));
    return paths;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.working[Symbol.asyncDispose]();
  }
}
