import { spawn } from "node:child_process";
import { once } from "node:events";
import { lstatSync, statfsSync } from "node:fs";
import { open } from "node:fs/promises";
import { eachPaced } from "../../base/paced.ts";
import { parentOf } from "../tree/paths.ts";
import { eachFile, flush } from "./disk.ts";
import { bytesOf, type DiskPath } from "./tasks/effort.ts";

/** Up to this many are flushed one by one. Flushing a whole file system also waits for what others have written. */
const FEW_PATHS = 100;
/** The file systems that are known to write everything for `syncfs`, by their numbers in statfs(2). FUSE does not. */
const FLUSHED_WHOLE = Object.values({
  ext4: 0xef53,
  xfs: 0x58465342,
  btrfs: 0x9123683e,
  f2fs: 0xf2f52010,
  tmpfs: 0x01021994,
  overlay: 0x794c7630,
});

/** Makes files, and the names in folders, survive a power cut. `onError` may let the failure for one path pass. */
export async function flushAll(
  paths: DiskPath[],
  onError = (error: NodeJS.ErrnoException): unknown => Promise.reject(error),
): Promise<void> {
  const isDone = paths.length > FEW_PATHS && process.platform === "linux" && (await flushFileSystems(paths));
  if (!isDone) await eachFile(paths, (path) => flush(bytesOf(path)).catch(onError));
}

/** False if that cannot be relied on, or has failed. Flushing each path then finds the cause. */
async function flushFileSystems(paths: DiskPath[]): Promise<boolean> {
  try {
    const folders = new Set<DiskPath>();
    await eachPaced(paths, (path) => folders.add(parentOf(path)));
    const byDevice = new Map<number, DiskPath>();
    await eachPaced(folders, (folder) => {
      const stats = lstatSync(bytesOf(folder), { throwIfNoEntry: false });
      if (stats?.isDirectory()) byDevice.set(stats.dev, folder);
    });
    for (const folder of byDevice.values()) {
      if (!FLUSHED_WHOLE.includes(statfsSync(bytesOf(folder)).type)) return false;
      await using handle = await open(bytesOf(folder));
      // Node has no `syncfs`.
      const sync = spawn("sync", ["-f", "/proc/self/fd/0"], {
        stdio: [handle.fd, "ignore", "ignore"],
        env: { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" },
      });
      if ((await once(sync, "exit"))[0] !== 0) return false;
    }
    return true;
  } catch {
    return false;
  }
}
