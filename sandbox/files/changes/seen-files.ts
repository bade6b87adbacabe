import { hash as hashBytes } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { hasRoom } from "../disk/disk.ts";
import type { TreePath } from "../tree/paths.ts";
import type { FileNode } from "../tree/tree.ts";
import type { Entry, StoredFile } from "./changes.ts";

/** The version of one of the user's files that an agent has read. A file too large to read whole has only its stamp. */
export type SeenFile = { stamp?: string; file?: StoredFile } | null;

/** What an agent has read: undefined for a path that it has not, and null where it found nothing. */
export interface SeenFiles {
  inPlan(path: TreePath): SeenFile | undefined;
  /** What the session's ended plans last read there, or applied. */
  inEarlierPlans(path: TreePath): SeenFile | undefined;
}

/** `stamp` is that of the file from which `entry` was taken, if it is known. */
export function isSeenVersion(seen: SeenFile, entry: Entry, stamp: string | undefined): boolean {
  if (seen === null || entry?.type !== "file") return seen === null && entry === null;
  return seen.file ? seen.file.hash === entry.hash : seen.stamp === stamp;
}

/** Copies of what a plan has read, since a later write starts from them. They are not synced: one that is used is hashed again. */
export class SeenCopies {
  readonly #folder: string;
  #bytes = 0;

  constructor(folder: string) {
    this.#folder = folder;
  }

  sourceOf({ hash }: StoredFile): Buffer {
    return Buffer.from(join(this.#folder, hash));
  }

  /** A read does not fail for want of room: without the copy, the user's later change is still a conflict. */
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
