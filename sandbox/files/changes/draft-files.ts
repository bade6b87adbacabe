import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { eachPaced } from "../../base/paced.ts";
import { hashFile } from "../disk/disk.ts";
import { type DiskQuota, tooMuchForOneJob } from "../disk/disk-quota.ts";
import { isLocked, type OwnerAccess } from "../disk/owner-access.ts";
import type { FileNode, TreeNode } from "../tree/tree.ts";
import { blobsOf, diskBytesOf, type Edit, type Entry, type StoredFile } from "./changes.ts";
import { stampHashOf } from "./contents.ts";
import type { SeenCopies } from "./seen-files.ts";
import type { StagedTree } from "./staged-tree.ts";

/** The parts of its plan's stage that a draft works with. */
export interface StageParts {
  readonly tree: StagedTree;
  readonly quota: DiskQuota;
  readonly seenCopies: SeenCopies;
  readonly ownerAccess: OwnerAccess;
}

type Sizes = Pick<FileNode, "size" | "disk_bytes">;

/** Stores the file contents that one job stages, within the plan's quota. */
export class DraftFiles {
  readonly #stage: StageParts;
  readonly #signal: AbortSignal | undefined;
  readonly #hashes = new Set<string>();
  #bytes = 0;
  #diskBytes = 0;
  #hashedDeletions = { files: 0, bytes: 0 };

  constructor(stage: StageParts, signal: AbortSignal | undefined) {
    this.#stage = stage;
    this.#signal = signal;
  }

  /** Whether a blob has been stored that these edits do not use. */
  async hasBlobsBeyond(edits: Edit[]): Promise<boolean> {
    const used = new Set<string>();
    await eachPaced(edits, ([, change]) => {
      for (const { hash } of blobsOf(change)) if (this.#hashes.has(hash)) used.add(hash);
    });
    return used.size < this.#hashes.size;
  }

  /** Throws, before any of them is copied, if these files would not fit. */
  async assertRoomForAll(wanted: Iterable<TreeNode | Entry>): Promise<void> {
    const all = { size: 0, disk_bytes: 0 };
    await eachPaced(wanted, (node) => {
      if (node?.type !== "file" || "hash" in node) return;
      all.size += node.size;
      all.disk_bytes += diskBytesOf(node);
    });
    if (all.size > 0) this.#assertRoomFor(all);
  }

  async keepBytes(bytes: Buffer): Promise<string> {
    this.#count({ size: bytes.length });
    const hash = await this.#stage.tree.blobs.putBytes(bytes);
    this.#hashes.add(hash);
    return hash;
  }

  /** Stores what a program has written, and gives its entry. Sockets, pipes and devices are not staged, and give null. */
  keepWritten(wanted: TreeNode | Entry): Promise<Entry> {
    return this.#keep(wanted, undefined);
  }

  /** The same for a file of the user's, which may be locked. */
  keep(wanted: TreeNode | Entry | undefined): Promise<Entry> {
    return this.#keep(wanted ?? null, this.#stage.ownerAccess);
  }

  /** Stores the version that the agent read earlier. Undefined if its copy is gone. */
  async keepSeen(file: StoredFile): Promise<Entry | undefined> {
    const source = this.#stage.seenCopies.sourceOf(file);
    const kept = await this.#copy({ ...file, source }).catch(() => undefined);
    return kept?.hash === file.hash ? kept : undefined;
  }

  /**
   * The entry of what is deleted, for which no copy is made. With a hash it is known again after it has only been
   * touched, so a job hashes as many as it quickly can.
   */
  async noteDeleted(node: TreeNode | undefined, needsHash: boolean): Promise<Entry> {
    if (node?.type !== "file" || isLocked(node)) return this.keep(node);
    const { mode, mtime_ms, size } = node;
    const { files, bytes } = this.#hashedDeletions;
    const isQuick =
      files < SANDBOX_LIMITS.hashed_deletions && bytes + size <= SANDBOX_LIMITS.hashed_deletion_bytes;
    if (!isQuick && !needsHash)
      return { type: "file", mode, mtime_ms, size, hash: stampHashOf(node), uncopied: "by stamp" };
    this.#hashedDeletions = { files: files + 1, bytes: bytes + size };
    const hash = await hashFile(node.source, this.#signal);
    return { type: "file", mode, mtime_ms, size, hash, uncopied: "by hash" };
  }

  async #keep(wanted: TreeNode | Entry, access: OwnerAccess | undefined): Promise<Entry> {
    if (wanted?.type === "other") return null;
    if (wanted?.type !== "file" || "hash" in wanted) return wanted;
    return this.#copy(wanted, access);
  }

  async #copy(node: Omit<FileNode, "stamp">, access?: OwnerAccess): Promise<StoredFile> {
    this.#count(node);
    const blob = await this.#stage.tree.blobs.putFile(node, access, this.#signal);
    this.#hashes.add(blob.hash);
    return { type: "file", mode: node.mode, mtime_ms: node.mtime_ms, ...blob };
  }

  #count(file: Sizes): void {
    this.#assertRoomFor(file);
    this.#bytes += file.size;
    this.#diskBytes += diskBytesOf(file);
  }

  #assertRoomFor(file: Sizes): void {
    // Holes take no space, but they take time to hash.
    if (this.#bytes + file.size > SANDBOX_LIMITS.bytes_per_job) throw tooMuchForOneJob();
    const refusal = this.#stage.quota.refusalOf(this.#diskBytes + diskBytesOf(file));
    if (refusal) throw refusal;
  }
}
