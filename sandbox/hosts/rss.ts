import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";

/** A process's resident memory, or undefined if it has gone. */
export async function residentMb(pid: number): Promise<number | undefined> {
  try {
    // Read synchronously, so that the memory watch does not queue behind file work in the thread pool.
    const kib =
      process.platform === "linux"
        ? /^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]
        : (await promisify(execFile)("ps", ["-o", "rss=", "-p", `${pid}`])).stdout;
    return kib === undefined ? undefined : Math.round(Number(kib) / 1024);
  } catch {
    return undefined;
  }
}
