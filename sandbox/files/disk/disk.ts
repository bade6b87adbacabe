// File-system helpers for stages.
import { execFile } from "node:child_process";
import { closeSync, type PathLike, statfsSync } from "node:fs";
import { open } from "node:fs/promises";
import { promisify } from "node:util";
import { LRUCache } from "lru-cache";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { pacer } from "../../base/pacer.ts";
import { systemPath } from "../../base/system-path.ts";
import { inBulk, runTask } from "./task-runner.ts";
import { diskPathOf } from "./tasks/effort.ts";

const FILES_AT_ONCE = 8;
/** Enough to keep each thread supplied with whole batches. */
const TASKS_AT_ONCE = 512;
/** Up to this many are done sooner than a thread starts. */
const FEW_TASKS = 64;
/** Free space is asked for once for each file that is staged, so an answer is used for this long. */
const SPACE_FRESH_MS = 2;
const SPACES = new LRUCache<string, { asked_ms: number; free_bytes: number }>({ max: 16 });

async function inLanes<Item>(
  lanes: number,
  items: Iterable<Item>,
  work: (item: Item) => Promise<unknown>,
): Promise<void> {
  const failures: unknown[] = [];
  const pace = pacer();
  const waiting = Iterator.from(items);
  const lane = async (first: Item): Promise<void> => {
    for (let next: IteratorResult<Item> = { value: first }; !next.done; next = waiting.next()) {
      await pace();
      if (failures.length > 0) return;
      await work(next.value).catch((error: unknown) => failures.push(error));
    }
  };
  const running: Promise<void>[] = [];
  for (let next = waiting.next(); !next.done; next = waiting.next())
    if (running.push(lane(next.value)) === lanes) break;
  await Promise.all(running);
  if (failures.length > 0) throw failures[0];
}

/** Runs `work` on a few items at a time. After a failure it starts no more, and rejects once the rest have ended. */
export const eachFile = <Item>(
  items: Iterable<Item>,
  work: (item: Item) => Promise<unknown>,
): Promise<void> => inLanes(FILES_AT_ONCE, items, work);

/** Like `eachFile`, for work that waits only for `runTask`. It takes many items at a time, so that they form batches. */
export function eachInBatches<Item>(
  items: Iterable<Item> & ({ length: number } | { size: number }),
  work: (item: Item) => Promise<unknown>,
): Promise<void> {
  const each = (): Promise<void> => inLanes(TASKS_AT_ONCE, items, work);
  return ("size" in items ? items.size : items.length) > FEW_TASKS ? inBulk(each) : each();
}

/** The SHA-256 of a file, given by path or by descriptor. A descriptor is closed afterwards. */
export async function hashFile(file: Buffer | string | number, signal?: AbortSignal): Promise<string> {
  using opened = new DisposableStack();
  return await runTask(
    "hashFile",
    typeof file === "number" ? opened.adopt(file, closeSync) : diskPathOf(file),
    signal,
  );
}

/** Makes a file, or the names in a folder, survive a power cut. */
export async function flush(path: PathLike): Promise<void> {
  await using handle = await open(path, "r");
  await handle.sync();
}

/** The free space that stages may use, which can be negative. A reserve is kept for the audit log. */
export function spareBytes(folder: string): number {
  const now_ms = performance.now();
  let last = SPACES.get(folder);
  if (!last || now_ms - last.asked_ms > SPACE_FRESH_MS) {
    const { bavail, bsize } = statfsSync(folder);
    last = { asked_ms: now_ms, free_bytes: bavail * bsize };
    SPACES.set(folder, last);
  }
  return last.free_bytes - SANDBOX_LIMITS.disk_reserve_bytes;
}

export const hasRoom = (folder: string, bytes = 0): boolean => spareBytes(folder) >= bytes;

/** The space that a folder takes. What cannot be read, or vanishes meanwhile, is left out. */
export async function diskUsage(folder: string): Promise<number> {
  const script = 'du -sk "$0" 2>/dev/null; true';
  const { stdout } = await promisify(execFile)("/bin/sh", ["-c", script, folder], {
    env: { PATH: systemPath() },
  });
  return (Number.parseInt(stdout, 10) || 0) * 1024;
}

/**
 * Removes a folder that commands have written in, even if they
 * left it unreadable or too deep for a path to name.
 */
export async function removeFolder(folder: string): Promise<void> {
  await runTask("removeTree", diskPathOf(folder)).catch(() =>
    promisify(execFile)("/bin/sh", ["-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', folder]),
  );
}

/** For a `catch`: lets errors with these codes pass. */
export const unless =
  (...codes: string[]) =>
  (error: NodeJS.ErrnoException): void => {
    if (!codes.includes(error.code ?? "")) throw error;
  };
