import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { link } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { eachPaced, filteredPaced } from "../../base/paced.ts";
import { pacer } from "../../base/pacer.ts";
import { systemPath } from "../../base/system-path.ts";
import type { Overlay, OverlayHost } from "../../contract/mount.ts";
import { isFolder } from "../changes/changes.ts";
import { create, OWNER_ALL, type RewriteHooks, setPermissions, unlink } from "../changes/rewrite.ts";
import type { StagedTree } from "../changes/staged-tree.ts";
import { unlessDenied } from "../disk/owner-access.ts";
import { pin } from "../disk/pinned.ts";
import { loadAttributes, OPAQUE } from "../disk/tasks/list-folder.ts";
import { nodesOf } from "../tree/folder-cache.ts";
import { childOf, onDisk, parentOf, type TreePath } from "../tree/paths.ts";
import { nodeAt, type Tree, type TreeNode } from "../tree/tree.ts";
import { Projection, type Transition, type Version } from "./projection.ts";
import { WatchedFiles } from "./watched-files.ts";

/** In an overlay, a 0:0 character device hides what is beneath it. */
const WHITEOUT: TreeNode = { type: "other" };
/** Each whiteout is a hard link to one device file, and ext4 allows a file 65,000 links. */
const LINKS_PER_WHITEOUT = 30_000;

/** A whiteout with nothing beneath it would show as a broken name. */
function whiteoutTest(workspace: Tree): (path: TreePath) => boolean {
  const beneath = nodesOf(workspace);
  return (path) => unlessDenied(() => beneath(path) ?? false) !== false;
}

/**
 * Shows a stage as an overlay: the workspace, under an upper folder that holds the stage's changes. Programs write
 * in that same folder, because the kernel lets them rename no folder of a lower layer. The cost grows with the
 * plan's changes, and not with the workspace.
 */
export class OverlayProjection extends Projection {
  protected readonly hasOpaqueFolders = true;
  readonly #watched = new WatchedFiles();
  #overlay: Overlay | undefined;
  /** The removed paths as of the last rebuild or update, and whether each needed a whiteout. */
  #removed = new Map<TreePath, boolean>();
  #whiteouts = 0;
  #whiteoutFile: Promise<string> | undefined;

  constructor(folder: string) {
    super(folder, join(folder, "upper"));
    mkdirSync(this.scratch, { recursive: true });
  }

  async reveal(tree: StagedTree, host: OverlayHost): Promise<string> {
    if (this.#overlay?.isMounted) await this.#overlay.refresh();
    else this.#overlay = await host.mountOverlay(tree.root, this.folder);
    const root = tree.node("");
    setPermissions(Buffer.from(this.#overlay.path), (root?.type === "directory" ? root.mode : 0) | OWNER_ALL);
    return this.#overlay.folder;
  }

  /** Whiteouts take the place of opaque folders, which would also hide the files that the user adds later. */
  override async rebuild(tree: StagedTree): Promise<boolean> {
    this.releaseWatches();
    const hadChanges = await super.rebuild(tree);
    // The overlay remembers the files that were just removed from under it, and they take space until it forgets.
    if (hadChanges && this.#overlay?.isMounted) await this.#overlay.refresh();
    const { removeAttributeSync } = await loadAttributes();
    await eachPaced(this.found.opaqueFolders(), (folder) => {
      try {
        // The library takes only names that are UTF-8, which a pinned one is.
        using pinned = pin(onDisk(this.scratch, folder));
        removeAttributeSync(`${pinned.path}/.`, OPAQUE);
        this.found.setOpaque(folder, false);
      } catch {
        // A read-only folder cannot be changed, and stays opaque.
      }
    });
    return hadChanges;
  }

  override releaseWatches(): void {
    this.#watched.release();
  }

  override async remove(): Promise<void> {
    this.releaseWatches();
    await this.#overlay?.unmount();
    await super.remove();
  }

  /** While programs run, an opaque folder has to stay so, and hides what the user has since added below it. */
  protected override async coveredPaths({ workspace, changes }: StagedTree): Promise<TreePath[]> {
    const covered: TreePath[] = [];
    const pace = pacer();
    const folders = new Set(this.found.opaqueFolders());
    for (const folder of folders) {
      const names = unlessDenied(() => (isFolder(nodeAt(workspace, folder)) ? workspace.names(folder) : []));
      for (const path of (names ?? []).map((name) => childOf(folder, name))) {
        if (isFolder(this.found.get(path)?.node)) folders.add(path);
        else if (!this.found.get(path) && !changes.get(path)) covered.push(path);
      }
      await pace();
    }
    return covered;
  }

  protected override keepWatchesOn({ workspace }: StagedTree, file: TreePath): void {
    if (this.#overlay?.isMounted && unlessDenied(() => nodeAt(workspace, file))?.type === "file")
      this.#watched.keep(this.#overlay.path, file);
  }

  protected get livePath(): string {
    if (!this.#overlay?.isMounted) throw new Error("the jail has ended");
    return this.#overlay.path;
  }

  protected async versionsToHold({ changes, workspace }: StagedTree): Promise<Map<TreePath, Version>> {
    const versions = new Map<TreePath, Version>();
    const needsWhiteout = whiteoutTest(workspace);
    this.#removed = new Map();
    await eachPaced(changes.snapshot(), ([path, { entry }]) => {
      // The whiteout of a removed folder covers what it held.
      if (parentOf(path) !== "" && !isFolder(changes.get(parentOf(path))?.entry)) return;
      if (!entry) this.#removed.set(path, needsWhiteout(path));
      if (entry || this.#removed.get(path)) versions.set(path, entry);
    });
    return versions;
  }

  protected override async mayLagWorkspace({ workspace }: StagedTree): Promise<boolean> {
    const needsWhiteout = whiteoutTest(workspace);
    return (
      (await filteredPaced([...this.#removed], ([path, needed]) => needed !== needsWhiteout(path))).length > 0
    );
  }

  protected nodeToHold(tree: StagedTree, path: TreePath): TreeNode {
    return tree.node(path) ?? WHITEOUT;
  }

  protected rewriteHooks(): RewriteHooks<Transition> {
    return {
      place: async ({ from, to }, target) => {
        if (from) await unlink(target);
        if (to === WHITEOUT) await link(await this.#whiteout(), target);
        else if (to) await create(target, to);
      },
    };
  }

  /** Node cannot make a device, so one is made by `mknod` and the rest are links to it. */
  #whiteout(): Promise<string> {
    if (!this.#whiteoutFile || ++this.#whiteouts % LINKS_PER_WHITEOUT === 0) {
      const file = join(this.folder, `whiteout-${this.#whiteouts}`);
      this.#whiteoutFile = promisify(execFile)("mknod", [file, "c", "0", "0"], {
        env: { PATH: systemPath() },
      }).then(() => file);
    }
    return this.#whiteoutFile;
  }
}
