import { lstatSync } from "node:fs";
import { SANDBOX_LIMITS } from "../limits.ts";
import { pacer } from "../pacer.ts";
import { FileError, foldersAbove, isWithin, nameOf, shown, type TreePath } from "../workspace/paths.ts";
import { nodeAt, type TreeNode, walkTree } from "../workspace/tree.ts";
import { type Change, ChangeSet, type Entry, isFolder, isSame } from "./changes.ts";
import { eachFile } from "./disk.ts";
import { StagedTree } from "./staged-tree.ts";

/** Node can read the mask only by setting it, so it is read once, before any other thread makes files. */
const UMASK = process.umask();
export const NEW_FILE_MODE = 0o666 & ~UMASK;
export const NEW_FOLDER: Entry = { type: "directory", mode: 0o777 & ~UMASK };

/** What should be at a path: a node to copy in, an entry whose bytes are already kept, or nothing. */
export type Wish = [path: TreePath, wanted: TreeNode | Entry];

/**
 * One job's changes. They join the stage in the commit that records the job's success, so a job that
 * fails, is cancelled or is cut off by a crash leaves nothing to roll back.
 */
export class Draft {
  readonly tree: StagedTree;
  readonly #since_ms = Date.now() + 1;
  #bytes = 0;

  constructor({ workspace, changes, blobs }: StagedTree) {
    this.tree = new StagedTree(workspace, new ChangeSet(changes), blobs);
  }

  async keepBytes(bytes: Buffer): Promise<string> {
    this.#count(bytes.length);
    return this.tree.blobs.putBytes(bytes);
  }

  /** Makes all of the changes, or none. What a replaced folder held goes with it, and missing folders are made. */
  async put(wishes: Wish[]): Promise<void> {
    const { changes } = this.tree;
    const wanted = await this.#complete(wishes);
    if (changes.size + wanted.size > SANDBOX_LIMITS.paths_per_job) {
      throw new FileError("EDQUOT", `one job may change ${SANDBOX_LIMITS.paths_per_job} paths`);
    }
    const made = new Map<TreePath, Change>();
    await eachFile(wanted, async ([path, want]) => {
      const { base, raced } = changes.get(path) ?? (await this.#baseOf(path));
      made.set(path, { base, entry: await this.#keep(want), raced });
    });
    for (const [path, change] of made) {
      // A path that is as it was shows the user's file again; a folder stays, since it holds its changes.
      changes.set(path, isSame(change.base, change.entry) && !isFolder(change.entry) ? undefined : change);
    }
  }

  async #complete(wishes: Wish[]): Promise<Map<TreePath, TreeNode | Entry>> {
    const { tree } = this;
    const pace = pacer();
    const wanted = new Map(
      wishes.filter(([path]) => tree.hidden === undefined || !isWithin(tree.hidden, path)),
    );
    const gone = new Set<TreePath>();
    for (const [path, want] of [...wanted]) {
      if (path.length > SANDBOX_LIMITS.path_bytes || nameOf(path).length > SANDBOX_LIMITS.file_name_bytes) {
        throw new FileError("ENAMETOOLONG", `the path "${shown(path).slice(0, 100)}…" is too long`);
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

  async #baseOf(path: TreePath): Promise<Pick<Change, "base" | "raced">> {
    const node = nodeAt(this.tree.workspace, path);
    const base = await this.#keep(node ?? null);
    const isRaced = node?.type === "file" && lstatSync(node.source).ctimeMs > this.#since_ms;
    return { base, raced: isRaced ? true : undefined };
  }

  /** Sockets, pipes and devices are not staged. */
  async #keep(wanted: TreeNode | Entry): Promise<Entry> {
    if (wanted?.type === "other") return null;
    if (wanted?.type !== "file" || "hash" in wanted) return wanted;
    this.#count(wanted.size);
    const { mode, mtime_ms, source, size } = wanted;
    return { type: "file", mode, mtime_ms, ...(await this.tree.blobs.putFile(source, size)) };
  }

  #count(bytes: number): void {
    this.#bytes += bytes;
    if (this.#bytes > SANDBOX_LIMITS.bytes_per_job) {
      throw new FileError("EDQUOT", `one job may stage ${SANDBOX_LIMITS.bytes_per_job} bytes`);
    }
  }
}
