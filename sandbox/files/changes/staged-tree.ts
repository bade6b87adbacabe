import type { HiddenPaths } from "../tree/hidden.ts";
import { childOf, foldersAbove, type TreePath } from "../tree/paths.ts";
import type { Tree, TreeNode } from "../tree/tree.ts";
import type { Blobs } from "./blobs.ts";
import { type ChangeSet, isFolder } from "./changes.ts";

/** The workspace as a plan sees it: its own changes, and the user's live files everywhere else. */
export class StagedTree implements Tree {
  readonly root: string;
  readonly hidden: HiddenPaths;
  readonly workspace: Tree;
  readonly changes: ChangeSet;
  readonly blobs: Blobs;

  constructor(workspace: Tree, changes: ChangeSet, blobs: Blobs) {
    this.root = workspace.root;
    this.hidden = workspace.hidden;
    this.workspace = workspace;
    this.changes = changes;
    this.blobs = blobs;
  }

  get rootAsNamed(): string | undefined {
    return this.workspace.rootAsNamed;
  }

  get ignoresCase(): boolean {
    return this.workspace.ignoresCase;
  }

  node(path: TreePath): TreeNode | undefined {
    const change = this.changes.get(path);
    return change ? this.blobs.nodeOf(change.entry) : this.#beneath(path);
  }

  names(folder: TreePath): string[] {
    const unstaged = isFolder(this.#beneath(folder)) ? this.workspace.names(folder) : [];
    const staged = this.changes.namesIn(folder);
    if (staged.length === 0) return unstaged;
    const changeOf = (name: string) => this.changes.get(childOf(folder, name));
    return [
      ...unstaged.filter((name) => !changeOf(name)),
      ...new Set(staged.filter((name) => changeOf(name)?.entry)),
    ];
  }

  /**
   * The workspace's own node.
   * Where the plan has a folder, the workspace may have a link, which is not followed.
   */
  #beneath(path: TreePath): TreeNode | undefined {
    const isReachable = (folder: TreePath): boolean =>
      !this.changes.get(folder) || isFolder(this.workspace.node(folder));
    return foldersAbove(path).every(isReachable) ? this.workspace.node(path) : undefined;
  }
}
