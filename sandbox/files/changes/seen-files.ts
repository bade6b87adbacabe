import { hash as hashBytes } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { hasRoom } from "../disk/disk.ts";
import type { DiskQuota } from "../disk/disk-quota.ts";
import type { TreePath } from "../tree/paths.ts";
import type { FileNode } from "../tree/tree.ts";
import type { StoredFile } from "./changes.ts";

/** A version of one of the user's files that an agent has read. A file too large to read whole has only its stamp. */
export interface SeenVersion {
  stamp?: string;
  file?: StoredFile;
  /** Only for a link that a plan has applied. */
  target?: string;
  /** Set if the version holds a change of the user's, and the agent has been shown only this much of its start. */
  shown_bytes?: number;
  /** Set if the read showed the agent a change of the user's. A write that was sent earlier knows nothing of it. */
  read_ms?: number;
}

export type SeenFile = SeenVersion | null;

/** Stands for any version that holds a change of the user's that the agent has not read. */
export const UNREAD: SeenVersion = { shown_bytes: 0 };

/** What is at a path, with as much as is known of a file's content. */
export type FileVersion = { type: string; hash?: string; stamp?: string; target?: string } | null;

/**
 * What an agent has read. Undefined means that it never read the path, and null that it found nothing there.
 */
export interface SeenFiles {
  inPlan(path: TreePath): SeenFile | undefined;
  /** The version that the session's ended plans last read or applied. */
  inEarlierPlans(path: TreePath): SeenFile | undefined;
}

/** Whether the agent has read this version. */
export function isSeenVersion(seen: SeenFile, version: FileVersion): boolean {
  if (version?.type === "symlink") return seen !== null && seen.target === version.target;
  if (seen === null || version?.type !== "file") return seen === null && version === null;
  if (seen.shown_bytes !== undefined || seen.target !== undefined) return false;
  return seen.file ? seen.file.hash === version.hash : seen.stamp === version.stamp;
}

/**
 * Copies of the files that a plan has read, which may become the base of a later write. They are not flushed
 * to disk, so a copy is hashed again before it is used.
 */
export class SeenCopies {
  readonly #folder: string;
  readonly #quota: DiskQuota;
  #bytes = 0;

  constructor(folder: string, quota: DiskQuota) {
    this.#folder = folder;
    this.#quota = quota;
  }

  sourceOf({ hash }: StoredFile): Buffer {
    return Buffer.from(join(this.#folder, hash));
  }

  /**
   * Records a version that was read. A copy that does not fit is skipped: the hash still detects a conflict.
   */
  async keep({ mode, mtime_ms, stamp }: FileNode, bytes: Buffer): Promise<SeenVersion> {
    const file = {
      type: "file",
      mode,
      mtime_ms,
      size: bytes.length,
      hash: hashBytes("sha256", bytes),
    } as const;
    this.#bytes += bytes.length;
    const fits = this.#bytes <= SANDBOX_LIMITS.seen_bytes_per_plan && !this.#quota.refusalOf(this.#bytes);
    if (fits) await this.#write(file, bytes).catch(() => {});
    return { stamp, file };
  }

  async #write(file: StoredFile, bytes: Buffer): Promise<void> {
    await mkdir(this.#folder, { recursive: true });
    // A copy only improves a diff, so it must never take the room that another plan needs for its work.
    if (hasRoom(this.#folder, SANDBOX_LIMITS.seen_bytes_per_plan))
      await writeFile(this.sourceOf(file), bytes, { flag: "wx" });
  }
}
