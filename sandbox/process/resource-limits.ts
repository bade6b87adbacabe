import type { ChildProcess } from "node:child_process";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { jailTasks, jailUsage } from "./bubblewrap/usage.ts";
import { countTasks, taskLimits } from "./tasks.ts";

/** A limit that a program has passed. `why` completes a sentence about the program. */
export interface Excess {
  code: "timeout" | "memory_limit" | "tool_error";
  why: string;
}

/** A program that a `Launcher` has just started, with all that it starts in turn. */
export class ProcessTree {
  static readonly #running = new Set<ProcessTree>();
  readonly #child: ChildProcess;
  /** Its processes and threads when they were last counted. */
  #tasks = 0;
  /** What bubblewrap has said so far. Without a jail it stays empty. */
  #report = "";

  constructor(child: ChildProcess) {
    this.#child = child;
    ProcessTree.#running.add(this);
    child.on("close", () => ProcessTree.#running.delete(this));
    child.stdio[3]
      ?.on("error", () => {})
      .on("data", (chunk: Buffer) => {
        this.#report += chunk;
      });
  }

  /** Whether a jail has seen its program end, and so did not itself fail. */
  get hasReportedExit(): boolean {
    return this.#report.includes('"exit-code"');
  }

  /** Only a jail can be measured. */
  excess(memory_mb: number): Excess | undefined {
    const { command_processes } = SANDBOX_LIMITS;
    const pid = this.#firstPid;
    const usage = pid === undefined ? undefined : jailUsage(pid);
    if (!usage) return undefined;
    if (usage.memory_mb > memory_mb)
      return { code: "memory_limit", why: `used more than ${memory_mb} MB of memory` };
    if (usage.processes > command_processes)
      return { code: "tool_error", why: `started more than ${command_processes} processes` };
    this.#tasks = usage.tasks;
    try {
      const why = this.#taskExcess();
      return why === undefined ? undefined : { code: "tool_error", why };
    } catch {
      // The daemon has no descriptor free to read /proc with. The kernel's caps hold until the next look.
      return undefined;
    }
  }

  #taskExcess(): string | undefined {
    const { per_jail, user_nearly_full } = taskLimits();
    if (this.#tasks > per_jail) return `started more than ${per_jail} processes and threads`;
    const trees = [...ProcessTree.#running];
    // Jails that together hold little are not what fills the user's tasks, and counting those takes time.
    if (trees.reduce((sum, tree) => sum + tree.#tasks, 0) < per_jail / 2) return undefined;
    if (!this.#hasMostTasks(trees) || countTasks("/proc", process.getuid?.()) < user_nearly_full)
      return undefined;
    // Another jail may have overtaken this one since it was last counted.
    for (const tree of trees) tree.#tasks = tree.#firstPid === undefined ? 0 : jailTasks(tree.#firstPid);
    if (!this.#hasMostTasks(trees)) return undefined;
    return `had the most processes and threads (${this.#tasks}) when the user's were nearly used up (ulimit -u)`;
  }

  #hasMostTasks(trees: ProcessTree[]): boolean {
    return trees.every((tree) => tree.#tasks <= this.#tasks);
  }

  /** A jail that is still being built does not yet die with its parent, so its first process is named too. */
  kill(): void {
    const group = this.#child.pid && -this.#child.pid;
    for (const target of [group, this.#firstPid]) {
      try {
        if (target) process.kill(target, "SIGKILL");
      } catch {
        // Nothing of it is left.
      }
    }
  }

  /** None once it has ended, since the number may then be another process's. */
  get #firstPid(): number | undefined {
    const [, pid] = /"child-pid": *(\d+)\D/.exec(this.#report) ?? [];
    return pid === undefined || this.hasReportedExit ? undefined : Number(pid);
  }
}
