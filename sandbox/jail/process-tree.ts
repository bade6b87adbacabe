import type { ChildProcess } from "node:child_process";
import { SANDBOX_LIMITS } from "../limits.ts";
import { jailUsage } from "./usage.ts";

/** A limit that a program has passed. `why` completes a sentence about the program. */
export interface Excess {
  code: "timeout" | "memory_limit" | "tool_error";
  why: string;
}

/** A program that a `Launcher` has just started, with all that it starts in turn. */
export class ProcessTree {
  readonly #child: ChildProcess;
  /** What bubblewrap has said so far. Without a jail it stays empty. */
  #report = "";

  constructor(child: ChildProcess) {
    this.#child = child;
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
    return undefined;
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
