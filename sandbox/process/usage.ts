// Reads from /proc how much memory and how many tasks a program, or the whole machine, uses.
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { pacer } from "../base/pacer.ts";
import { processIds } from "./tasks.ts";

export interface Amounts {
  bytes: number;
  /** Processes and threads together. */
  tasks: number;
}

export interface ProcessUsage extends Amounts {
  /** The folder in /proc that describes its memory. */
  folder: string;
  /** The part of `bytes` that is shared memory, such as files in /dev/shm that it has mapped. */
  mapped_bytes: number;
}

/** Files on disk are left out, since the kernel can drop their pages at any time. */
const RESIDENT = /^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)/gm;
const MAPPED = /^RssShmem:\s*(\d+)/gm;
const PROPORTIONAL = /^(?:Pss_Anon|Pss_Shmem|SwapPss):\s*(\d+)/gm;

export const sumOf = <Item>(items: Item[], amountOf: (item: Item) => number): number =>
  items.reduce((sum, item) => sum + amountOf(item), 0);

const bytesIn = (text: string, fields: RegExp): number =>
  sumOf([...text.matchAll(fields)], ([, kib]) => Number(kib) * 1024);

/** What all of the machine's processes use. It costs the same however many there are. */
export function machineUsage(): Amounts {
  const memory = readFileSync("/proc/meminfo", "latin1");
  const [, tasks = 0] = /\/(\d+)/.exec(readFileSync("/proc/loadavg", "latin1")) ?? [];
  return {
    bytes:
      bytesIn(memory, /^(?:AnonPages|Shmem|SwapTotal):\s*(\d+)/gm) - bytesIn(memory, /^SwapFree:\s*(\d+)/gm),
    tasks: Number(tasks),
  };
}

/** The processes of the /proc folder `proc`. Each one's `bytes` includes all the pages that it shares with others. */
export async function residentUsage(proc: string, pids: string[]): Promise<ProcessUsage[]> {
  const found: ProcessUsage[] = [];
  const pace = pacer();
  for (const pid of pids) {
    try {
      found.push(processUsage(`${proc}/${pid}`));
    } catch {
      // The process has ended.
    }
    await pace();
  }
  return found;
}

function processUsage(folder: string): ProcessUsage {
  const status = readFileSync(`${folder}/status`, "latin1");
  const tasks = Number(/^Threads:\s*(\d+)/m.exec(status)?.[1] ?? 1);
  if (tasks === 1 || /^RssAnon:/m.test(status)) return { folder, tasks, ...memoryIn(status) };
  // Once the first thread has exited, only the other threads show the process's memory.
  const thread = `${folder}/task/${processIds(`${folder}/task`).at(-1)}`;
  return { folder: thread, tasks, ...memoryIn(readFileSync(`${thread}/status`, "latin1")) };
}

const memoryIn = (status: string): Pick<ProcessUsage, "bytes" | "mapped_bytes"> => ({
  bytes: bytesIn(status, RESIDENT),
  mapped_bytes: bytesIn(status, MAPPED),
});

/**
 * The memory of these processes, with each shared page counted once. The kernel visits every page for this, so the
 * files are read off the daemon's thread, one at a time.
 */
export async function proportionalBytes(processes: ProcessUsage[]): Promise<number> {
  let sum = 0;
  for (const { folder, bytes } of processes) {
    try {
      const rollup = await readFile(`${folder}/smaps_rollup`, "latin1");
      // Linux has these fields since 5.3.
      sum += rollup.includes("Pss_Anon:") ? bytesIn(rollup, PROPORTIONAL) : bytes;
    } catch (error) {
      const hasEnded = ["ENOENT", "ESRCH"].includes(`${(error as NodeJS.ErrnoException).code}`);
      if (!hasEnded) sum += bytes;
    }
  }
  return sum;
}
