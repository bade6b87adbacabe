import { readFileSync, readlinkSync, statfsSync } from "node:fs";
import type { ResourceUsage } from "../launcher.ts";
import { countTasks, processIds } from "../tasks.ts";

const TEMPORARY_FOLDERS = ["tmp", "dev/shm"];

const sum = (parts: number[]): number => parts.reduce((total, part) => total + part, 0);

/** The jail's root folder, whose /proc lists only the jail's processes. Throws once the jail has ended. */
function rootOf(firstPid: number): string {
  const root = `/proc/${firstPid}/root`;
  // Until the jail has changed its root, this is still the machine's /proc.
  if (readlinkSync(`${root}/proc/1/ns/pid`) !== readlinkSync(`/proc/${firstPid}/ns/pid`))
    throw new Error("the jail is still being built");
  return root;
}

export function jailTasks(firstPid: number): number {
  try {
    return countTasks(`${rootOf(firstPid)}/proc`);
  } catch {
    return 0;
  }
}

export function jailUsage(firstPid: number): ResourceUsage | undefined {
  try {
    const root = rootOf(firstPid);
    const pids = processIds(`${root}/proc`);
    // The temporary folders are kept in memory, so their files count too.
    const files = TEMPORARY_FOLDERS.map((folder) => statfsSync(`${root}/${folder}`)).map(
      (it) => (it.blocks - it.bfree) * it.bsize,
    );
    const processes = pids.map((pid) => processUsage(`${root}/proc/${pid}/status`));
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
