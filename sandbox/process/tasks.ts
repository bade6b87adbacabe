// Linux calls each process and each thread a task, and limits how many one user has.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { SANDBOX_LIMITS } from "../base/limits.ts";

export interface TaskLimits {
  /** A program that has more tasks is ended. */
  per_program: number;
  /** The kernel's cap on one program. It is above `per_program`, so that a program at the cap is noticed and ended. */
  jail_cap: number;
  /** Once the user has this many tasks, the program that has the most is ended. */
  user_nearly_full: number;
  /**
   * Once the user has this many tasks, no jail can start more.
   * The rest are kept for the daemon and its hosts.
   */
  user_cap: number;
}

const CAP_MARGIN = 16;

/** The limits, as fractions of the user's `ulimit -u`, or of the machine's process ids if those are fewer. */
export function taskLimits(): TaskLimits {
  const [, ulimit = Infinity] =
    /^Max processes +(\d+)/m.exec(readFileSync("/proc/self/limits", "latin1")) ?? [];
  const allowed = Math.min(Number(ulimit), Number(readFileSync("/proc/sys/kernel/pid_max", "latin1")));
  const per_program = Math.min(SANDBOX_LIMITS.command_tasks, Math.floor(allowed / 4));
  const user_cap = Math.floor((allowed * 7) / 8);
  return {
    per_program,
    jail_cap: Math.min(per_program + CAP_MARGIN, user_cap),
    user_nearly_full: Math.floor((allowed * 3) / 4),
    user_cap,
  };
}

/**
 * Shell text that lowers the limit on tasks, so that it cannot be raised again. bash calls it -u, and dash
 * -p.
 */
export const limitTasks = (count: number): string =>
  `ulimit -u ${count} 2>/dev/null || ulimit -p ${count} || exit`;

export const processIds = (proc: string): string[] => readdirSync(proc).filter((name) => /^\d+$/.test(name));

/** Counts the tasks in the /proc folder `proc`. With `uid`, it counts only that user's. */
export function countTasks(proc: string, uid?: number): number {
  let count = 0;
  for (const pid of processIds(proc)) {
    try {
      // A process's `task` folder has two links, and one more for each thread.
      const folder = statSync(`${proc}/${pid}/task`);
      if (uid === undefined || folder.uid === uid) count += folder.nlink - 2;
    } catch {
      // The process has ended, or is another user's and hidden.
    }
  }
  return count;
}
