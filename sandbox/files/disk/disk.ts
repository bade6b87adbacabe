// File-system helpers for stages.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { createReadStream, type PathLike, statfsSync } from "node:fs";
import { open, rm } from "node:fs/promises";
import { promisify } from "node:util";
import pLimit from "p-limit";
import { SANDBOX_LIMITS } from "../../base/limits.ts";

const FILES_AT_ONCE = 8;

/**
 * Runs `work` on a few items at a time.
 * After a failure it starts no more, and rejects once the rest have ended.
 */
export async function eachFile<Item>(
  items: Iterable<Item>,
  work: (item: Item) => Promise<unknown>,
): Promise<void> {
  const failures: unknown[] = [];
  await pLimit(FILES_AT_ONCE).map(
    items,
    (item) => failures.length > 0 || work(item).catch((error) => failures.push(error)),
  );
  if (failures.length > 0) throw failures[0];
}

/** The SHA-256 of a file, given by path or by descriptor. A descriptor is closed afterwards. */
export async function hashFile(file: PathLike | number): Promise<string> {
  const hash = createHash("sha256");
  const stream = typeof file === "number" ? createReadStream("", { fd: file }) : createReadStream(file);
  for await (const chunk of stream) hash.update(chunk);
  return hash.digest("hex");
}

/** Makes a file, or the names in a folder, survive a power cut. */
export async function flush(path: PathLike): Promise<void> {
  await using handle = await open(path, "r");
  await handle.sync();
}

/** The free space that stages may use, which can be negative. A reserve is kept for the audit log. */
export function spareBytes(folder: string): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize - SANDBOX_LIMITS.disk_reserve_bytes;
}

export const hasRoom = (folder: string, bytes = 0): boolean => spareBytes(folder) >= bytes;

/** The space that a folder takes. What cannot be read, or vanishes meanwhile, is left out. */
export async function diskUsage(folder: string): Promise<number> {
  const script = 'PATH="$PATH:/usr/bin:/bin" du -sk "$0" 2>/dev/null; true';
  const { stdout } = await promisify(execFile)("/bin/sh", ["-c", script, folder]);
  return (Number.parseInt(stdout, 10) || 0) * 1024;
}

/**
 * Removes a folder that commands have written in, even if they
 * left it unreadable or too deep for Node's `rm`.
 */
export async function removeFolder(folder: string): Promise<void> {
  await rm(folder, { recursive: true, force: true }).catch(() =>
    promisify(execFile)("/bin/sh", ["-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', folder]),
  );
}
