import { accessSync, constants, mkdirSync } from "node:fs";
import { join } from "node:path";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { pacer } from "../../base/pacer.ts";
import { create, type RewriteHooks, setPermissions, unlink } from "../changes/rewrite.ts";
import type { StagedTree } from "../changes/staged-tree.ts";
import { unlessDenied } from "../disk/owner-access.ts";
import { isReplaced } from "../disk/pinned.ts";
import { FileError, type TreePath } from "../tree/paths.ts";
import { type Tree, type TreeNode, walkTree } from "../tree/tree.ts";
import { MarkedGitIndex } from "./git-index.ts";
import { Projection, type Transition, type Version, versionOfNode } from "./projection.ts";

/** Wraps a tree to leave out what the user may not read, such as a container's data. */
function readable(tree: Tree): Tree {
  return {
    root: tree.root,
    hidden: tree.hidden,
    ignoresCase: tree.ignoresCase,
    node: (path) =>
      unlessDenied(() => {
        const node = tree.node(path);
        if (node?.type === "file") accessSync(node.source, constants.R_OK);
        return node;
      }),
    names: (folder) => unlessDenied(() => tree.names(folder)) ?? [],
  };
}

/**
 * Shows a stage as a full copy, cloned where the file system can. It needs no overlay, and can leave hidden
 * files out, but its cost grows with the workspace.
 */
export class CopyProjection extends Projection {
  protected readonly hasOpaqueFolders = false;
  readonly #gitIndex: MarkedGitIndex;

  constructor(folder: string) {
    super(folder, join(folder, "files"));
    mkdirSync(this.scratch, { recursive: true });
    this.#gitIndex = new MarkedGitIndex(join(folder, "git-index"));
  }

  override async rebuild(tree: StagedTree): Promise<boolean> {
    return super.rebuild(await this.#gitIndex.putIn(tree));
  }

  override async update(tree: StagedTree): Promise<void> {
    await super.update(await this.#gitIndex.putIn(tree));
  }

  async reveal(): Promise<string> {
    setPermissions(Buffer.from(this.scratch), 0o755);
    return this.scratch;
  }

  protected get livePath(): string {
    return this.scratch;
  }

  protected async versionsToHold(tree: StagedTree): Promise<Map<TreePath, Version>> {
    const versions = new Map<TreePath, Version>();
    const pace = pacer();
    for (const [path, node] of walkTree(readable(tree))) {
      if (node.type !== "other") versions.set(path, tree.changes.get(path)?.entry ?? versionOfNode(node));
      if (versions.size > SANDBOX_LIMITS.copy_paths)
        throw new FileError(
          "EDQUOT",
          `a workspace that is copied may have ${SANDBOX_LIMITS.copy_paths} paths`,
        );
      await pace();
    }
    return versions;
  }

  protected nodeToHold(tree: StagedTree, path: TreePath): TreeNode | undefined {
    return tree.node(path);
  }

  protected rewriteHooks(): RewriteHooks<Transition> {
    return {
      async place({ from, to }, target) {
        if (from) await unlink(target);
        // The user may remove a file while it is being copied.
        if (to) await create(target, to).catch((error) => isReplaced(error) || Promise.reject(error));
      },
    };
  }
}
