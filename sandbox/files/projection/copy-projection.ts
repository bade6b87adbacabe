import { accessSync, constants, mkdirSync } from "node:fs";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { pacer } from "../../base/pacer.ts";
import { create, type RewriteHooks, setPermissions } from "../changes/rewrite.ts";
import type { StagedTree } from "../changes/staged-tree.ts";
import { unlessDenied } from "../disk/owner-access.ts";
import { isReplaced } from "../disk/pinned.ts";
import { FileError, type TreePath } from "../tree/paths.ts";
import { nodeAt, type Tree, type TreeNode, walkTree } from "../tree/tree.ts";
import { withHiddenFilesMarked } from "./git-index.ts";
import { Projection, type Transition, type Version, versionOfNode } from "./projection.ts";
import type { ScanOptions } from "./scan.ts";
import { writeThrough } from "./write-through.ts";

const GIT_INDEX = ".git/index";
/** A larger index is shown as it is. */
const GIT_INDEX_BYTES = 64 * 2 ** 20;

/** Wraps a tree to leave out what the user may not read, such as a container's data. `known` were readable. */
function readable(tree: Tree, known: ReadonlyMap<TreePath, Version>): Tree {
  return {
    root: tree.root,
    hidden: tree.hidden,
    ignoresCase: tree.ignoresCase,
    node: (path) =>
      unlessDenied(() => {
        const node = tree.node(path);
        if (node?.type === "file" && known.get(path) !== node.stamp) accessSync(node.source, constants.R_OK);
        return node;
      }),
    names: (folder) => unlessDenied(() => tree.names(folder)) ?? [],
  };
}

/**
 * Shows a stage as a full copy, cloned where the file system can. It needs no overlay, but its cost grows
 * with the workspace.
 */
export class CopyProjection extends Projection {
  #lastVersions: ReadonlyMap<TreePath, Version> = new Map();
  /** The stamp of the user's git index, and what programs are shown in its place if it tracks hidden files. */
  #gitIndex: { stamp: string; marked: TreeNode | undefined } | undefined;

  constructor(folder: string) {
    super(folder, join(folder, "files"));
    mkdirSync(this.scratch, { recursive: true });
  }

  override async update(tree: StagedTree): Promise<void> {
    const before = this.#gitIndex;
    await super.update(tree);
    const marked = this.#gitIndex !== before && this.#gitIndex?.marked;
    if (marked) await writeThrough(this.scratch, GIT_INDEX, marked);
  }

  async reveal(): Promise<string> {
    setPermissions(Buffer.from(this.scratch), 0o755);
    return this.scratch;
  }

  protected get livePath(): string {
    return this.scratch;
  }

  protected async scanOptions(): Promise<Pick<ScanOptions, "isOpaque">> {
    return {};
  }

  protected async versionsToHold(tree: StagedTree): Promise<Map<TreePath, Version>> {
    const versions = new Map<TreePath, Version>();
    const pace = pacer();
    for (const [path, node] of walkTree(readable(tree, this.#lastVersions))) {
      if (node.type !== "other") versions.set(path, tree.changes.get(path)?.entry ?? versionOfNode(node));
      if (versions.size > SANDBOX_LIMITS.copy_paths)
        throw new FileError(
          "EDQUOT",
          `a workspace that is copied may have ${SANDBOX_LIMITS.copy_paths} paths`,
        );
      await pace();
    }
    this.#lastVersions = versions;
    // An index that the plan has staged was made from a marked one.
    if (tree.hidden.hasRules && typeof versions.get(GIT_INDEX) === "string") await this.#markGitIndex(tree);
    else this.#gitIndex = undefined;
    return versions;
  }

  protected nodeToHold(tree: StagedTree, path: TreePath): TreeNode | undefined {
    return (path === GIT_INDEX && this.#gitIndex?.marked) || tree.node(path);
  }

  protected rewriteHooks(): RewriteHooks<Transition> {
    return {
      async place({ from, to }, target) {
        if (from) await rm(target, { force: true });
        // The user may remove a file while it is being copied.
        if (to) await create(target, to).catch((error) => isReplaced(error) || Promise.reject(error));
      },
    };
  }

  async #markGitIndex(tree: Tree): Promise<void> {
    const node = nodeAt(tree, GIT_INDEX);
    if (node?.type !== "file" || node.stamp === this.#gitIndex?.stamp) return;
    const bytes =
      node.size > GIT_INDEX_BYTES ? undefined : await readFile(node.source).catch(() => undefined);
    const marked = bytes && (await withHiddenFilesMarked(bytes, tree.hidden));
    const source = Buffer.from(join(this.folder, "git-index"));
    if (marked) await writeFile(source, marked);
    this.#gitIndex = { stamp: node.stamp, marked: marked && { ...node, source } };
  }
}
