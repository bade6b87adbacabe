// Keeps the projects' package caches within their limits.
import { execFile } from "node:child_process";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { systemPath } from "../../base/system-path.ts";
import { removeFolder } from "../../files/disk/disk.ts";

const CHECK_EVERY_MS = 60 * 60 * 1000;
/** How long a starting jail waits for a check, so that its first install does not lose the cache halfway. */
const WAIT_MS = 1000;

const run = (program: string, args: string[]): Promise<{ stdout: string }> =>
  promisify(execFile)(program, args, { env: { PATH: systemPath() } });

async function sizeOf(project: string): Promise<number> {
  const measure = (): Promise<{ stdout: string }> => run("du", ["-sb", project]);
  // It fails on a folder that a program has made unreadable, and on a file that goes meanwhile.
  const { stdout } = await measure()
    .catch(() => run("chmod", ["-R", "u+rwX", project]).then(measure))
    .catch((partial: { stdout?: string }) => partial);
  return Number.parseInt(stdout ?? "", 10) || 0;
}

/**
 * Leaves each cache's own folder, which a running jail may have mounted. Unlike Node's `rm`, `find` cannot be led
 * outside by a program that swaps a folder for a link.
 */
async function empty(project: string): Promise<void> {
  const remove = (): Promise<unknown> => run("find", [project, "-mindepth", "2", "-delete"]);
  await remove()
    .catch(() => run("chmod", ["-R", "u+rwX", project]).then(remove))
    .catch(() => {});
}

async function trim(projects: string): Promise<void> {
  const { package_cache_bytes, package_caches_bytes, package_cache_idle_ms } = SANDBOX_LIMITS;
  const usedAt = async (path: string): Promise<number> => (await stat(path)).mtimeMs;
  const paths = (await readdir(projects)).map((name) => join(projects, name));
  const all = await Promise.all(paths.map(async (path) => ({ path, used_at: await usedAt(path) })));
  let total = 0;
  for (const { path, used_at } of all.sort((a, b) => b.used_at - a.used_at)) {
    const isUnused = Date.now() - used_at > package_cache_idle_ms;
    const bytes = isUnused ? 0 : await sizeOf(path);
    if (isUnused || bytes > package_cache_bytes || total + bytes > package_caches_bytes) await empty(path);
    else total += bytes;
    // A jail may have started there meanwhile.
    if (isUnused && (await usedAt(path)) === used_at) await removeFolder(path);
  }
}

let checked_at = Number.NEGATIVE_INFINITY;

/** `projects` holds one folder for each project, whose time of change says when a jail last used it. */
export async function trimCachesWhenDue(projects: string): Promise<void> {
  if (performance.now() - checked_at < CHECK_EVERY_MS) return;
  checked_at = performance.now();
  // What a failed check leaves is for the next one.
  await Promise.race([trim(projects).catch(() => {}), sleep(WAIT_MS, undefined, { ref: false })]);
}
