import type { ChildProcess } from "node:child_process";
import { killProcess } from "../../base/kill.ts";
import type { ResourceUsage } from "../launcher.ts";
import { ProcessGroup } from "../process-group.ts";
import { jailTasks, jailUsage } from "./usage.ts";

/** The descriptor on which bubblewrap reports, as JSON, the jail's first process and later its exit code. */
export const STATUS_FD = 3;

/** A running bubblewrap, with the jail inside it. */
export class JailedProcess extends ProcessGroup {
  #status = "";

  constructor(child: ChildProcess) {
    super(child);
    child.stdio[STATUS_FD]
      ?.on("error", () => {})
      .on("data", (chunk: Buffer) => {
        this.#status += chunk;
      });
  }

  /** A jail that is still being set up would outlive bubblewrap, so its first process is killed too. */
  override kill(): void {
    super.kill();
    killProcess(this.#firstPid);
  }

  usage(): ResourceUsage | undefined {
    const pid = this.#firstPid;
    return pid === undefined ? undefined : jailUsage(pid);
  }

  countTasks(): number {
    const pid = this.#firstPid;
    return pid === undefined ? 0 : jailTasks(pid);
  }

  protected hasJailFailed(): boolean {
    return !this.#hasReportedExit;
  }

  get #hasReportedExit(): boolean {
    return this.#status.includes('"exit-code"');
  }

  /** Undefined once that process has ended, since its id may then belong to another. */
  get #firstPid(): number | undefined {
    if (this.#hasReportedExit || this.child.exitCode !== null) return undefined;
    const [, pid] = /"child-pid": *(\d+)\D/.exec(this.#status) ?? [];
    return pid === undefined ? undefined : Number(pid);
  }
}
