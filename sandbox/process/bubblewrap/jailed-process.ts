import type { ChildProcess } from "node:child_process";
import { readlinkSync } from "node:fs";
import type { Duplex } from "node:stream";
import { shellWord } from "../../base/shell-word.ts";
import { CHANNEL_FD } from "../../contract/terminal.ts";
import type { SharedMemory } from "../launcher.ts";
import { ProcessGroup } from "../process-group.ts";
import { runArguments } from "../spawn.ts";
import type { Holder } from "./holder.ts";
import { sharedMemoryOf } from "./shared-memory.ts";

/** The descriptor on which bubblewrap reports, as JSON, the program's first process and later its exit code. */
export const STATUS_FD = 3;
/** The descriptor of the program's input. Its first process, a shell, reads its own script from descriptor 0. */
const INPUT_FD = 4;
/** The descriptor from which bubblewrap reads the seccomp filter. */
export const FILTER_FD = 5;

export interface Invocation {
  argv: string[];
  /** An absolute path. */
  cwd: string;
  env: Record<string, string>;
  stdin: string | undefined;
  is_quiet: boolean | undefined;
}

/**
 * One program's bubblewrap, inside its plan's jail. It starts as a shell that waits to be told what to run, so it
 * can be made before it is needed. That shell stays the first process: a missing program gives exit code 127, and
 * the kernel has ended all other processes by the time that the shell is seen to exit.
 */
export class JailedProcess extends ProcessGroup {
  readonly sharedMemory: SharedMemory;
  readonly #holder: Holder;
  readonly #started = Promise.withResolvers<void>();
  #status = "";

  /** `preamble` is shell text that runs first. */
  constructor(child: ChildProcess, holder: Holder, preamble: string) {
    super(child, (child.stdio[INPUT_FD] as Duplex).resume());
    this.#holder = holder;
    this.sharedMemory = sharedMemoryOf(holder);
    child.stdin?.write(`${preamble}\n`);
    child.stdio[STATUS_FD]?.on("data", (chunk: Buffer) => {
      this.#status += chunk;
      if (this.#firstPid !== undefined) this.#started.resolve();
    });
  }

  /**
   * The variables are set by the script: given to bubblewrap, LD_PRELOAD would run code outside the confinement,
   * and any user of the machine can read a command line. The braces keep a script that is cut short from running.
   */
  run({ argv, cwd, env, stdin, is_quiet }: Invocation): this {
    const variables = Object.entries(env).map(([name, value]) => `${name}=${shellWord(value)}`);
    const script = [
      `cd ${shellWord(cwd)} || exit`,
      "unset OLDPWD",
      `export PWD ${variables.join(" ")}`,
      `set -- ${argv.map(shellWord).join(" ")}`,
      runArguments(INPUT_FD, stdin !== "", is_quiet),
    ];
    this.child.stdin?.end(`{ ${script.join("; ")}; }\n`);
    if (stdin !== undefined) this.stdin?.end(stdin);
    return this;
  }

  /** Ends a shell that has not been told what to run. */
  dismiss(): void {
    this.child.stdin?.end();
    for (const stream of [this.stdout, this.stderr]) stream?.destroy();
  }

  get channel(): Duplex | undefined {
    return this.child.stdio.at(CHANNEL_FD) as Duplex | undefined;
  }

  terminate(signal: NodeJS.Signals = "SIGTERM"): void {
    this.#signal((pid) => `kill -s ${signal.replace("SIG", "")} -- -${pid}`);
  }

  kill(): void {
    this.#signal((pid) => `kill -s KILL ${pid}`);
  }

  procFolder(): string | undefined {
    const pid = this.#firstPid;
    if (pid === undefined) return undefined;
    try {
      const first = this.#holder.pathOf(`/proc/${pid}`);
      const proc = `${first}/root/proc`;
      // Until bubblewrap has changed the root, this is still the holder's /proc.
      return readlinkSync(`${proc}/1/ns/pid`) === readlinkSync(`${first}/ns/pid`) ? proc : undefined;
    } catch {
      return undefined;
    }
  }

  protected hasJailFailed(): boolean {
    return !this.#hasReportedExit;
  }

  /** The holder sends signals, since the program's id is one of the holder's process table. */
  #signal(commandFor: (pid: number) => string): void {
    void this.#started.promise.then(() => {
      const pid = this.#firstPid;
      if (pid !== undefined) this.#holder.run(commandFor(pid)).catch(() => {});
    });
  }

  get #hasReportedExit(): boolean {
    return this.#status.includes('"exit-code"');
  }

  /** Undefined once that process has ended, since its id may then belong to another. */
  get #firstPid(): number | undefined {
    if (this.#hasReportedExit || !this.isRunning) return undefined;
    const [, pid] = /"child-pid": *(\d+)\D/.exec(this.#status) ?? [];
    return pid === undefined ? undefined : Number(pid);
  }
}
