import { SANDBOX_LIMITS } from "../base/limits.ts";
import { CheckSchedule } from "./check-schedule.ts";
import type { ProcessHandle, SharedMemory } from "./launcher.ts";
import { processIds, type TaskLimits } from "./tasks.ts";
import { type Amounts, type ProcessUsage, proportionalBytes, residentUsage, sumOf } from "./usage.ts";

export interface ExceededLimit {
  code: "timeout" | "memory_limit" | "tool_error";
  /** Completes a sentence about the program: "used more than 512 MB of memory". */
  why: string;
}

/** A running program, and what it used when it was last measured. */
export interface WatchedProgram extends Amounts {
  readonly handle: ProcessHandle;
  readonly memory_mb: number;
  processes: ProcessUsage[];
  /** The size of the files in /dev/shm that are known to be its own. */
  shm_bytes: number;
  /** Stops watching it, and has it ended. */
  end(limit: ExceededLimit): void;
}

/** A plan's programs may together use this many times the memory, and the tasks, that one of them may. */
const PLAN_LIMIT_FACTOR = 2;
const MB = 2 ** 20;

export const largestBy = <Item>(items: Item[], sizeOf: (item: Item) => number): Item | undefined =>
  items.toSorted((a, b) => sizeOf(b) - sizeOf(a))[0];

/** Holds the programs of one jail to their limits, each alone and all together. */
export class JailWatch {
  readonly #programs = new Set<WatchedProgram>();
  readonly #sharedMemory: SharedMemory;
  readonly #schedule = new CheckSchedule();
  #shm_bytes: number | undefined;

  constructor(sharedMemory: SharedMemory) {
    this.#sharedMemory = sharedMemory;
  }

  get programs(): WatchedProgram[] {
    return [...this.#programs];
  }

  add(program: WatchedProgram): void {
    this.#assignShmFiles();
    this.#programs.add(program);
  }

  /** False if the program was no longer watched. */
  remove(program: WatchedProgram): boolean {
    if (this.#programs.size > 1) this.#assignShmFiles();
    return this.#programs.delete(program);
  }

  checkIfDue(machine: Amounts, { per_program }: TaskLimits): void {
    const all = this.programs;
    const room = {
      bytes: Math.min(
        this.#planLimit_mb * MB - this.#total("bytes"),
        ...all.map(({ memory_mb, bytes }) => memory_mb * MB - bytes),
      ),
      tasks: Math.min(
        per_program * PLAN_LIMIT_FACTOR - this.#total("tasks"),
        ...all.map(({ tasks }) => per_program - tasks),
        ...all.map(({ processes }) => SANDBOX_LIMITS.command_processes - processes.length),
      ),
    };
    this.#schedule.runIfDue(machine, room, () => this.#check(per_program));
  }

  async #check(task_limit: number): Promise<void> {
    this.#assignShmFiles();
    // A program that ends while it is measured must not leave the others unchecked.
    for (const program of this.programs) await checkProgram(program, task_limit).catch(() => {});
    this.#checkPlanTasks(task_limit * PLAN_LIMIT_FACTOR);
    await this.#checkPlanMemory();
  }

  #checkPlanTasks(limit: number): void {
    while (this.#total("tasks") > limit) {
      const largest = largestBy(this.programs, ({ tasks }) => tasks);
      largest?.end({
        code: "tool_error",
        why: `had the most processes and threads (${largest.tasks}) when the plan's programs together had more than ${limit}`,
      });
    }
  }

  async #checkPlanMemory(): Promise<void> {
    const limit_mb = this.#planLimit_mb;
    const isOver = (): boolean => this.#total("bytes") > limit_mb * MB;
    if (!isOver()) return;
    for (const program of this.programs) await countSharedPagesOnce(program, 0);
    while (isOver()) {
      const largest = largestBy(this.programs, ({ bytes }) => bytes);
      largest?.end({
        code: "memory_limit",
        why: `used the most memory (${Math.round(largest.bytes / MB)} MB) when the plan's programs together used more than ${limit_mb} MB`,
      });
    }
  }

  /**
   * Nothing tells which program wrote a file in /dev/shm, so its growth counts only against a program that ran
   * alone. Otherwise only the size of /dev/shm bounds it.
   */
  #assignShmFiles(): void {
    const before = this.#shm_bytes;
    try {
      this.#shm_bytes = this.#sharedMemory.usedBytes();
    } catch {
      this.#shm_bytes = undefined;
    }
    if (before === undefined || this.#shm_bytes === undefined) return;
    const growth = this.#shm_bytes - before;
    if (growth > 0 && this.#programs.size > 1) return;
    for (const program of this.#programs) program.shm_bytes = Math.max(0, program.shm_bytes + growth);
  }

  /** Infinite once no program is left. */
  get #planLimit_mb(): number {
    return PLAN_LIMIT_FACTOR * Math.min(...this.programs.map(({ memory_mb }) => memory_mb));
  }

  #total(amount: keyof Amounts): number {
    return sumOf(this.programs, (program) => program[amount]);
  }
}

/** What it has mapped of its files in /dev/shm is already in its processes' memory. */
const unmappedShmBytes = ({ shm_bytes, processes }: WatchedProgram): number =>
  Math.max(0, shm_bytes - sumOf(processes, ({ mapped_bytes }) => mapped_bytes));

async function checkProgram(program: WatchedProgram, task_limit: number): Promise<void> {
  const { command_processes } = SANDBOX_LIMITS;
  const { handle, memory_mb } = program;
  const proc = handle.procFolder();
  const pids = proc === undefined ? [] : processIds(proc);
  if (pids.length > command_processes)
    return program.end({ code: "tool_error", why: `started more than ${command_processes} processes` });

  program.processes = proc === undefined ? [] : await residentUsage(proc, pids);
  program.tasks = sumOf(program.processes, ({ tasks }) => tasks);
  program.bytes = sumOf(program.processes, ({ bytes }) => bytes) + unmappedShmBytes(program);
  if (program.tasks > task_limit)
    return program.end({ code: "tool_error", why: `started more than ${task_limit} processes and threads` });

  const limit = memory_mb * MB;
  // A process that is too large by itself needs no closer look.
  if (program.processes.every(({ bytes }) => bytes <= limit)) await countSharedPagesOnce(program, limit);
  if (program.bytes > limit)
    program.end({ code: "memory_limit", why: `used more than ${memory_mb} MB of memory` });
}

/**
 * Lowers the program's `bytes` to its true use, unless that is already at most `enough`. It may count twice: if a
 * process exits or starts a program during a count, the pages that it shared are counted again for the others.
 */
async function countSharedPagesOnce(program: WatchedProgram, enough: number): Promise<void> {
  for (let counts = 0; counts < 2 && program.bytes > enough; counts++)
    program.bytes = Math.min(
      program.bytes,
      (await proportionalBytes(program.processes)) + unmappedShmBytes(program),
    );
}
