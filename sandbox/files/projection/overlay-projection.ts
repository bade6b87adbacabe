import { execFile } from "node:child_process";
import { chmodSync, closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { link, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { pacer } from "../../base/pacer.ts";
import type { Mount } from "../../contract/mount.ts";
import { isFolder, type StagedChange } from "../changes/changes.ts";
import type { DesiredEntry } from "../changes/draft.ts";
import { create, rewrite } from "../changes/rewrite.ts";
import type { StagedTree } from "../changes/staged-tree.ts";
import { diskUsage, removeFolder } from "../disk/disk.ts";
import { childOf, onDisk, parentOf, type TreePath } from "../tree/paths.ts";
import { nodeAt, type TreeNode, walkTree } from "../tree/tree.ts";
import { differences, type Projection, ScratchTree, type TreeSnapshot } from "./projection.ts";

/** In an overlay, a 0:0 character device hides what is beneath it. */
const WHITEOUT: TreeNode = { type: "other" };
/** Each whiteout is a hard link to one device file, and ext4 allows a file 65,000 links. */
const LINKS_PER_WHITEOUT = 30_000;

/**
 * Shows a stage as an overlay: the workspace, under a layer that holds the stage's
 * changes. A command writes to an empty folder above both, which then holds exactly
 * what it changed. The cost does not grow with the workspace.
 */
export class OverlayProjection implements Projection {
  readonly keepsWrites = false;
  readonly #folder: string;
  readonly #layer: string;
  readonly #run: string;
  #inLayer = new Map<TreePath, StagedChange>();
  #collected: TreeSnapshot = new Map();
  #whiteouts = 0;
  #whiteoutFile: Promise<string> | undefined;

  constructor(folder: string) {
    this.#folder = folder;
    this.#layer = join(folder, "layer");
    this.#run = join(folder, "run");
    mkdirSync(this.#layer, { recursive: true });
  }

  async mount(tree: StagedTree, writable: boolean): Promise<Mount> {
    await this.#updateLayer(tree);
    this.#collected = new Map();
    const layers = [tree.root, this.#layer];
    const root = tree.node("");
    const mode = (root?.type === "directory" ? root.mode : 0) | 0o700;
    if (!writable) {
      chmodSync(this.#layer, mode);
      return { at: tree.root, layers };
    }
    const [upper, work] = [join(this.#run, "upper"), join(this.#run, "work")];
    for (const folder of [upper, work]) mkdirSync(folder, { recursive: true });
    chmodSync(upper, mode);
    return { at: tree.root, layers, writes: { upper, work } };
  }

  async collect(tree: StagedTree): Promise<DesiredEntry[]> {
    const upper = new ScratchTree(join(this.#run, "upper"));
    chmodSync(upper.root, 0o700);
    const pace = pacer();
    const found: TreeSnapshot = new Map();
    const hidden: DesiredEntry[] = [];
    const replaced = new Set<TreePath>();
    for (const [path, node] of walkTree(upper)) {
      found.set(path, node);
      // A folder that was removed and made again hides all that the old one held, at any depth.
      if (
        isFolder(node) &&
        isFolder(nodeAt(tree, path)) &&
        (replaced.has(parentOf(path)) || (await isOpaque(onDisk(upper.root, path))))
      ) {
        replaced.add(path);
        const kept = new Set(upper.names(path));
        for (const name of tree.names(path)) if (!kept.has(name)) hidden.push([childOf(path, name), null]);
      }
      await pace();
    }
    const changed = differences(this.#collected, found);
    this.#collected = found;
    // Whiteouts are among the changed paths. They are devices, which a draft takes as removals.
    return [...changed, ...hidden];
  }

  /**
   * The user's writes to a file show through an overlay at once, unless the program has a copy of its own on
   * top. It has one of each file that it wrote and left as it was, which the stage does not hold.
   */
  async isBehind({ changes }: StagedTree): Promise<boolean> {
    return this.#collected.entries().some(([path, node]) => node.type === "file" && !changes.get(path));
  }

  writtenBytes(): Promise<number> {
    return diskUsage(this.#run);
  }

  async unmount(): Promise<void> {
    // The kernel makes this folder with no permissions at all.
    const kernelWork = join(this.#run, "work/work");
    if (existsSync(kernelWork)) chmodSync(kernelWork, 0o700);
    await removeFolder(this.#run);
  }

  async #updateLayer({ changes, blobs }: StagedTree): Promise<void> {
    const all = changes.all();
    // The whiteout of a removed folder covers what it held.
    const wanted = new Map(
      all.entries().filter(([path]) => parentOf(path) === "" || isFolder(all.get(parentOf(path))?.entry)),
    );
    const nodeOf = (change: StagedChange | undefined): TreeNode | undefined =>
      change && (blobs.nodeOf(change.entry) ?? WHITEOUT);
    const paths = [...new Set([...wanted.keys(), ...this.#inLayer.keys()])].filter(
      (path) => wanted.get(path) !== this.#inLayer.get(path),
    );
    const transitions = paths.map((path) => ({
      path,
      from: nodeOf(this.#inLayer.get(path)),
      to: nodeOf(wanted.get(path)),
    }));
    await rewrite(this.#layer, transitions, {
      place: async ({ from, to }, target) => {
        if (from) await rm(target, { force: true });
        if (to === WHITEOUT) await link(await this.#whiteout(), target);
        else if (to) await create(target, to);
      },
    });
    this.#inLayer = wanted;
  }

  /** Node cannot make a device, so one is made by `mknod` and the rest are links to it. */
  #whiteout(): Promise<string> {
    if (!this.#whiteoutFile || ++this.#whiteouts % LINKS_PER_WHITEOUT === 0) {
      const file = join(this.#folder, `whiteout-${this.#whiteouts}`);
      this.#whiteoutFile = promisify(execFile)("mknod", [file, "c", "0", "0"], {
        env: { PATH: `${process.env.PATH}:/usr/bin:/bin` },
      }).then(() => file);
    }
    return this.#whiteoutFile;
  }
}

async function isOpaque(folder: Buffer): Promise<boolean> {
  const { getAttributeSync } = await import("@napi-rs/xattr");
  // The folder is named by a descriptor, since the library takes only names that are UTF-8.
  const descriptor = openSync(folder, "r");
  try {
    return getAttributeSync(`/proc/self/fd/${descriptor}/.`, "user.overlay.opaque")?.toString() === "y";
  } finally {
    closeSync(descriptor);
  }
}
