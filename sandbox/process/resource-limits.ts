import { SANDBOX_LIMITS } from "../base/limits.ts";
import type { ProcessHandle } from "./launcher.ts";
import { countTasks, taskLimits } from "./tasks.ts";

export interface ExceededLimit {
  code: "timeout" | "memory_limit" | "tool_error";
  /** Completes a sentence about the program: "used more than 512 MB of memory". */
  why: string;
}

/** Compares a running program's memory, processes and threads with their limits. The caller polls it. */
class ResourceLimits {
  /** One for each running program, to find the largest when the user's tasks run short. */
  static readonly #running = new Set<ResourceLimits>();
  readonly #program: ProcessHandle;
  readonly #memory_mb: number;
  /** The program's processes and threads when they were last counted. */
  #tasks = 0;

  constructor(program: ProcessHandle, memory_mb: number) {
    this.#program = program;
    this.#memory_mb = memory_mb;
    ResourceLimits.#running.add(this);
    void program.ended.then(() => ResourceLimits.#running.delete(this));
  }

  /** A program that cannot be measured exceeds nothing. */
  exceeded(): ExceededLimit | undefined {
    const { command_processes } = SANDBOX_LIMITS;
    const usage = this.#program.usage();
    if (!usage) return undefined;
    if (usage.memory_mb > this.#memory_mb)
      return { code: "memory_limit", why: `used more than ${this.#memory_mb} MB of memory` };
    if (usage.processes > command_processes)
      return { code: "tool_error", why: `started more than ${command_processes} processes` };
    this.#tasks = usage.tasks;
    try {
      const why = this.#exceededTasks();
      return why === undefined ? undefined : { code: "tool_error", why };
    } catch {
      // The daemon has no descriptor free to read /proc with. The kernel's caps hold until the next poll.
      return undefined;
    }
  }

  #exceededTasks(): string | undefined {
    const { per_jail, user_nearly_full } = taskLimits();
    if (this.#tasks > per_jail) return `started more than ${per_jail} processes and threads`;
    const all = [...ResourceLimits.#running];
    // Counting all of the user's tasks is slow, so it is skipped while the jails hold too few to be the cause.
    if (all.reduce((sum, each) => sum + each.#tasks, 0) < per_jail / 2) return undefined;
    if (!this.#hasMostTasks(all) || countTasks("/proc", process.getuid?.()) < user_nearly_full)
      return undefined;
    // Another jail may have grown past this one since it was last counted.
    for (const each of all) each.#tasks = each.#program.countTasks();
    if (!this.#hasMostTasks(all)) return undefined;
    return `had the most processes and threads (${this.#tasks}) when the user's were nearly used up (ulimit -u)`;
  }

  #hasMostTasks(all: ResourceLimits[]): boolean {
    return all.every((each) => each.#tasks <= this.#tasks);
  }
}

const WATCH_MS = 50;

/** Watches a program until it ends, and calls `onExceeded` at most once. The caller then ends the program. */
export function watchResources(
  program: ProcessHandle,
  memory_mb: number,
  onExceeded: (limit: ExceededLimit) => void,
): void {
  const limits = new ResourceLimits(program, memory_mb);
  const watch = setInterval(() => {
    const exceeded = limits.exceeded();
    if (!exceeded) return;
    clearInterval(watch);
    onExceeded(exceeded);
  }, WATCH_MS);
  void program.ended.then(() => clearInterval(watch));
}
