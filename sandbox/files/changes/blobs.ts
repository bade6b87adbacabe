import { hash as hashBytes, randomUUID } from "node:crypto";
import { createReadStream, createWriteStream, existsSync, mkdirSync } from "node:fs";
import { chmod, link, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { copyBytes } from "../disk/copy-bytes.ts";
import { eachFile, flush, hashFile, hasRoom } from "../disk/disk.ts";
import type { OwnerAccess } from "../disk/owner-access.ts";
import { pin } from "../disk/pinned.ts";
import { FileError } from "../tree/paths.ts";
import type { TreeNode } from "../tree/tree.ts";
import type { Entry } from "./changes.ts";

/**
 * File contents, stored under their hashes.
 * A blob never changes, so any earlier state of a stage can be restored.
 */
export class Blobs {
  readonly #folder: string;
  #isMade = false;

  constructor(folder: string) {
    this.#folder = folder;
  }

  pathOf(hash: string): string {
    return join(this.#folder, hash);
  }

  nodeOf(entry: Entry): TreeNode | undefined {
    if (entry?.type !== "file") return entry ?? undefined;
    const { hash, mode, size, mtime_ms } = entry;
    return {
      type: "file",
      mode,
      size,
      mtime_ms,
      source: Buffer.from(this.pathOf(hash)),
      stamp: `${hash} ${mode} ${mtime_ms}`,
    };
  }

  async putBytes(bytes: Buffer): Promise<string> {
    const hash = hashBytes("sha256", bytes);
    await this.#add(bytes.length, (file) => writeFile(file, bytes).then(() => hash));
    return hash;
  }

  /**
   * Stores a file. The copy is hashed, since the original may change meanwhile.
   * Give `access` for a file of the user's.
   */
  async putFile(
    source: Buffer,
    expected_bytes: number,
    access?: OwnerAccess,
  ): Promise<{ hash: string; size: number }> {
    const hash = await this.#add(expected_bytes, async (file) => {
      try {
        using original = pin(source);
        await copyBytes(original.path, file, "wx");
      } catch (error) {
        if (!access || (error as NodeJS.ErrnoException).code !== "EACCES") throw error;
        await pipeline(createReadStream("", { fd: access.open(source) }), createWriteStream(file));
      }
      await chmod(file, 0o600);
      return hashFile(file);
    });
    return { hash, size: (await stat(this.pathOf(hash))).size };
  }

  /** Removes the blobs that are not needed. Nothing may be adding blobs meanwhile. */
  async removeAllBut(isNeeded: (hash: string) => boolean): Promise<void> {
    const names = existsSync(this.#folder) ? await readdir(this.#folder) : [];
    await eachFile(
      names.filter((name) => !isNeeded(name)),
      (name) => rm(this.pathOf(name), { force: true }),
    );
  }

  /** Hard-links some blobs from another store, so that they outlive it. */
  async adopt(from: Blobs, hashes: Set<string>): Promise<void> {
    await this.#make();
    await eachFile(
      hashes,
      async (hash) => existsSync(this.pathOf(hash)) || link(from.pathOf(hash), this.pathOf(hash)),
    );
    await this.flush();
  }

  /** Makes new blobs survive a power cut. Call it before committing a record that names them. */
  async flush(): Promise<void> {
    if (this.#isMade) await flush(this.#folder);
  }

  async #make(): Promise<void> {
    if (this.#isMade) return;
    const first = mkdirSync(this.#folder, { recursive: true });
    for (let made = this.#folder; first && made.length >= first.length; made = dirname(made))
      await flush(dirname(made));
    this.#isMade = true;
  }

  async #add(bytes: number, write: (file: string) => Promise<string>): Promise<string> {
    await this.#make();
    if (!hasRoom(this.#folder, bytes))
      throw new FileError("ENOSPC", "the disk that holds the stage is nearly full");
    const file = join(this.#folder, `new-${randomUUID()}`);
    try {
      const hash = await write(file);
      if (!existsSync(this.pathOf(hash))) await flush(file).then(() => rename(file, this.pathOf(hash)));
      return hash;
    } finally {
      await rm(file, { force: true });
    }
  }
}
