import { closeSync, existsSync, mkdirSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { collectPaced } from "../../base/paced.ts";
import { eachInBatches, flush, hasRoom } from "../disk/disk.ts";
import { flushAll } from "../disk/flush-all.ts";
import type { OwnerAccess } from "../disk/owner-access.ts";
import { runTask } from "../disk/task-runner.ts";
import { type DiskPath, diskPathOf } from "../disk/tasks/effort.ts";
import type { Source } from "../disk/tasks/file-bytes.ts";
import type { StoredBytes } from "../disk/tasks/store-blob.ts";
import { FileError } from "../tree/paths.ts";
import type { FileNode, TreeNode } from "../tree/tree.ts";
import { diskBytesOf, type Entry } from "./changes.ts";

/**
 * File contents, stored under their hashes.
 * A blob never changes, so any earlier state of a stage can be restored.
 */
export class Blobs {
  readonly #folder: string;
  readonly #onDisk: DiskPath;
  #unflushed = new Set<string>();
  #made: Promise<void> | undefined;
  /** No blob is added until this has settled. */
  #removal: Promise<unknown> | undefined;

  constructor(folder: string) {
    this.#folder = folder;
    this.#onDisk = diskPathOf(folder);
  }

  pathOf(hash: string): string {
    return join(this.#folder, hash);
  }

  nodeOf(entry: Entry): TreeNode | undefined {
    if (entry?.type !== "file") return entry ?? undefined;
    const { hash, mode, size, disk_bytes, mtime_ms } = entry;
    const source = Buffer.from(`${this.#folder}/${hash}`);
    return { type: "file", mode, size, disk_bytes, mtime_ms, source, stamp: `${hash} ${mode} ${mtime_ms}` };
  }

  async putBytes(bytes: Buffer): Promise<string> {
    await this.#makeRoomFor(bytes.length);
    const { hash } = await runTask("storeBytes", { bytes, folder: this.#onDisk });
    this.#unflushed.add(hash);
    return hash;
  }

  /** Stores no more of a file than the size that `node` has. Give `access` for a file of the user's. */
  async putFile(
    node: Pick<FileNode, "source" | "size" | "disk_bytes">,
    access?: OwnerAccess,
    signal?: AbortSignal,
  ): Promise<StoredBytes> {
    await this.#makeRoomFor(diskBytesOf(node));
    const store = (source: Source): Promise<StoredBytes> =>
      runTask("storeFile", { source, folder: this.#onDisk, most_bytes: node.size }, signal);
    const stored = await store(node.source.toString("latin1")).catch((error: NodeJS.ErrnoException) => {
      if (!access || error.code !== "EACCES") throw error;
      const descriptor = access.open(node.source);
      return store(descriptor).finally(() => closeSync(descriptor));
    });
    this.#unflushed.add(stored.hash);
    return stored;
  }

  /** Removes the blobs that are not needed. None may be on its way in; those that are put later wait. */
  removeAllBut(isNeeded: (hash: string) => boolean): Promise<void> {
    const remove = async (): Promise<void> => {
      const names = existsSync(this.#folder) ? await readdir(this.#folder) : [];
      await eachInBatches(names, async (name) => {
        if (isNeeded(name)) return;
        this.#unflushed.delete(name);
        await runTask("unlinkFile", `${this.#onDisk}/${name}`);
      });
    };
    const removal = Promise.resolve(this.#removal).then(remove);
    this.#removal = removal.catch(() => {});
    return removal;
  }

  /** Hard-links some blobs from another store, so that they outlive it. */
  async adopt(from: Blobs, hashes: Set<string>): Promise<void> {
    await this.#make();
    await eachInBatches(hashes, (hash) =>
      runTask("linkBlob", { from: from.#onDisk, folder: this.#onDisk, hash }),
    );
    await flush(this.#folder);
  }

  /** Makes new blobs survive a power cut. Call it before committing a record that names them. */
  async flush(): Promise<void> {
    const hashes = this.#unflushed;
    if (hashes.size === 0) return;
    this.#unflushed = new Set();
    await flushAll(await collectPaced(hashes, (hash) => `${this.#onDisk}/${hash}`));
    await flush(this.#folder);
  }

  #make(): Promise<void> {
    const make = async (): Promise<void> => {
      const first = mkdirSync(this.#folder, { recursive: true });
      for (let made = this.#folder; first && made.length >= first.length; made = dirname(made))
        await flush(dirname(made));
    };
    this.#made ??= make().catch((error: unknown) => {
      this.#made = undefined;
      throw error;
    });
    return this.#made;
  }

  async #makeRoomFor(bytes: number): Promise<void> {
    await this.#make();
    await this.#removal;
    if (!hasRoom(this.#folder, bytes))
      throw new FileError("ENOSPC", "the disk that holds the stage is nearly full");
  }
}
