// One timer watches all jailed programs. It reads only the machine's totals, which tell when a program must be measured.
import { CheckSchedule } from "./check-schedule.ts";
import { type ExceededLimit, JailWatch, largestBy, type WatchedProgram } from "./jail-watch.ts";
import type { ProcessHandle, SharedMemory } from "./launcher.ts";
import { countTasks, type TaskLimits, taskLimits } from "./tasks.ts";
import { type Amounts, machineUsage, sumOf } from "./usage.ts";

export type { ExceededLimit };

const WATCH_MS = 50;

class ResourceWatch {
  readonly #jails = new Map<SharedMemory, JailWatch>();
  readonly #userSchedule = new CheckSchedule();
  /** All of the user's tasks, in jails or not, when they were last counted. */
  #userTasks = 0;
  #limits: TaskLimits | undefined;
  #timer: NodeJS.Timeout | undefined;

  add(program: WatchedProgram, jail: SharedMemory): void {
    const watch = this.#jails.get(jail) ?? new JailWatch(jail);
    this.#jails.set(jail, watch);
    watch.add(program);
    // They are read again, since `ulimit -u` can be changed while the daemon runs.
    this.#limits = undefined;
    this.#timer ??= setInterval(() => this.#checkWhatIsDue(), WATCH_MS);
  }

  /** False if the program was no longer watched. */
  remove(program: WatchedProgram, jail: SharedMemory): boolean {
    const watch = this.#jails.get(jail);
    if (!watch?.remove(program)) return false;
    if (watch.programs.length === 0) this.#jails.delete(jail);
    if (this.#jails.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
    return true;
  }

  #checkWhatIsDue(): void {
    let machine: Amounts;
    try {
      machine = machineUsage();
      this.#limits ??= taskLimits();
    } catch {
      // The daemon has no descriptor free to read /proc with. The kernel's caps hold until it has.
      return;
    }
    const limits = this.#limits;
    for (const jail of this.#jails.values()) jail.checkIfDue(machine, limits);
    if (machine.tasks < limits.user_nearly_full) return;
    const room = { bytes: Infinity, tasks: limits.user_nearly_full - this.#userTasks };
    this.#userSchedule.runIfDue(machine, room, () => this.#checkUserTasks(limits));
  }

  /** While the user's tasks are nearly used up, ends the program that has the most. */
  async #checkUserTasks({ per_program, user_nearly_full }: TaskLimits): Promise<void> {
    for (;;) {
      this.#userTasks = countTasks("/proc", process.getuid?.());
      if (this.#userTasks < user_nearly_full) return;
      const counted = [...this.#jails.values()]
        .flatMap(({ programs }) => programs)
        .map((program) => ({ program, tasks: tasksOf(program.handle) }));
      const largest = largestBy(counted, ({ tasks }) => tasks);
      // Programs that hold so few are not the cause.
      if (!largest || sumOf(counted, ({ tasks }) => tasks) < per_program / 2) return;
      largest.program.end({
        code: "tool_error",
        why: `had the most processes and threads (${largest.tasks}) when the user's were nearly used up (ulimit -u)`,
      });
      await largest.program.handle.ended;
    }
  }
}

function tasksOf(handle: ProcessHandle): number {
  const proc = handle.procFolder();
  return proc === undefined ? 0 : countTasks(proc);
}

const resources = new ResourceWatch();

/**
 * Watches a program until it ends, and calls `onExceeded` at most once. The caller then ends the program. One that
 * runs without a jail cannot be measured, and exceeds nothing.
 */
export function watchResources(
  handle: ProcessHandle,
  memory_mb: number,
  onExceeded: (limit: ExceededLimit) => void,
): void {
  const jail = handle.sharedMemory;
  if (!jail) return;
  const end = (limit: ExceededLimit): void => {
    if (resources.remove(program, jail)) onExceeded(limit);
  };
  const program: WatchedProgram = { handle, memory_mb, processes: [], bytes: 0, shm_bytes: 0, tasks: 0, end };
  resources.add(program, jail);
  void handle.ended.then(() => resources.remove(program, jail));
}
