import { readFileSync, statfsSync } from "node:fs";
import type { ResourceUsage } from "../launcher.ts";
import { countTasks, processIds } from "../tasks.ts";

const TEMPORARY_FOLDERS = ["../dev/shm"];

const sum = (parts: number[]): number => parts.reduce((total, part) => total + part, 0);

export function jailTasks(proc: string): number {
  try {
    return countTasks(proc);
  } catch {
    return 0;
  }
}

export function jailUsage(proc: string): ResourceUsage | undefined {
  try {
    const pids = processIds(proc);
    // The temporary folders are kept in memory, so their files count too.
    const files = TEMPORARY_FOLDERS.map((folder) => statfsSync(`${proc}/${folder}`)).map(
      (it) => (it.blocks - it.bfree) * it.bsize,
    );
    const processes = pids.map((pid) => processUsage(`${proc}/${pid}/status`));
    return {
      processes: pids.length,
      tasks: sum(processes.map(({ tasks }) => tasks)),
      memory_mb: sum([...files, ...processes.map(({ bytes }) => bytes)]) / 2 ** 20,
    };
  } catch {
    return undefined;
  }
}

/** `bytes` leaves out mapped files, so that a shared library is not counted once for each process. */
function processUsage(statusFile: string): { bytes: number; tasks: number } {
  try {
    const status = readFileSync(statusFile, "latin1");
    const sizes = status.matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)/gm);
    const [, threads = 1] = /^Threads:\s*(\d+)/m.exec(status) ?? [];
    return { bytes: sizes.reduce((total, [, kib]) => total + Number(kib) * 1024, 0), tasks: Number(threads) };
  } catch {
    return { bytes: 0, tasks: 0 };
  }
}
