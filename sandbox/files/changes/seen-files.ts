import { hash as hashBytes } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { hasRoom } from "../disk/disk.ts";
import type { TreePath } from "../tree/paths.ts";
import type { FileNode } from "../tree/tree.ts";
import type { Entry, StoredFile } from "./changes.ts";

/**
 * The version of one of the user's files that an agent has read. A file too large to read whole has only its
 * stamp.
 */
export type SeenFile = { stamp?: string; file?: StoredFile } | null;

/**
 * What an agent has read. Undefined means that it never read the path, and null that it found nothing there.
 */
export interface SeenFiles {
  inPlan(path: TreePath): SeenFile | undefined;
  /** The version that the session's ended plans last read or applied. */
  inEarlierPlans(path: TreePath): SeenFile | undefined;
}

/**
 * Whether `entry` is the version that the agent read. `stamp` is that of the file that `entry` came from, if
 * known.
 */
export function isSeenVersion(seen: SeenFile, entry: Entry, stamp: string | undefined): boolean {
  if (seen === null || entry?.type !== "file") return seen === null && entry === null;
  return seen.file ? seen.file.hash === entry.hash : seen.stamp === stamp;
}

/**
 * Copies of the files that a plan has read, which may become the base of a later write. They are not flushed
 * to disk, so a copy is hashed again before it is used.
 */
export class SeenCopies {
  readonly #folder: string;
  #bytes = 0;

  constructor(folder: string) {
    this.#folder = folder;
  }

  sourceOf({ hash }: StoredFile): Buffer {
    return Buffer.from(join(this.#folder, hash));
  }

  /**
   * Records a version that was read. A copy that does not fit is skipped: the hash still detects a conflict.
   */
  async keep({ mode, mtime_ms, stamp }: FileNode, bytes: Buffer): Promise<SeenFile> {
    const file = {
      type: "file",
      mode,
      mtime_ms,
      size: bytes.length,
      hash: hashBytes("sha256", bytes),
    } as const;
    this.#bytes += bytes.length;
    if (this.#bytes <= SANDBOX_LIMITS.seen_bytes_per_plan) await this.#write(file, bytes).catch(() => {});
    return { stamp, file };
  }

  async #write(file: StoredFile, bytes: Buffer): Promise<void> {
    await mkdir(this.#folder, { recursive: true });
    if (hasRoom(this.#folder, bytes.length)) await writeFile(this.sourceOf(file), bytes, { flag: "wx" });
  }
}
