import { accessSync, constants } from "node:fs";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { killProcessGroup } from "../base/kill.ts";
import type { Mount } from "../contract/mount.ts";
import type { Jail, Launcher, LaunchSpec, ProcessHandle, ProgramStarter } from "./launcher.ts";
import type { PipeSupply } from "./pipes.ts";
import { ProcessGroup } from "./process-group.ts";
import { runArguments, spawnLeader } from "./spawn.ts";
import { limitTasks, taskLimits } from "./tasks.ts";

const OUTPUT_GRACE_MS = 1000;
const INPUT_FD = 5;

class UnjailedProcess extends ProcessGroup {
  readonly sharedMemory = undefined;

  /** A process that has left the group survives the kill, and could keep the pipes open for ever. */
  override async outputClosed(): Promise<void> {
    let grace: NodeJS.Timeout | undefined;
    this.child.on("exit", () => {
      grace = setTimeout(() => {
        for (const pipe of [this.stdout, this.stderr, ...this.child.stdio]) pipe?.destroy();
      }, OUTPUT_GRACE_MS);
    });
    await Promise.all([super.outputClosed(), this.ended]);
    clearTimeout(grace);
  }

  terminate(signal: NodeJS.Signals = "SIGTERM"): void {
    if (this.isRunning) killProcessGroup(this.child.pid, signal);
  }

  kill(): void {
    if (this.isRunning) killProcessGroup(this.child.pid);
  }

  procFolder(): undefined {
    return undefined;
  }

  protected hasJailFailed(): boolean {
    return false;
  }
}

/** The launcher for machines that have no jail, and for servers with `jail: false`. It confines nothing. */
export class NoJail implements Launcher, ProgramStarter {
  readonly isJail = false;
  readonly #pipes: PipeSupply;

  constructor(pipes: PipeSupply) {
    this.#pipes = pipes;
  }

  async open(): Promise<Jail> {
    const { promise: ended, resolve: end } = Promise.withResolvers<void>();
    return {
      isRunning: true,
      ended,
      lastingFolders: [],
      freeSpace: async () => {},
      start: (spec) => this.start(spec),
      inNetwork: (argv) => argv,
      mountOverlay: () => Promise.reject(new Error("there is no jail")),
      close: async () => end(),
    };
  }

  start({ argv, cwd, env, stdin, confinement: { mount } }: LaunchSpec): ProcessHandle {
    const script = [
      ...(process.platform === "linux" ? [limitTasks(taskLimits().user_cap)] : []),
      // Descriptor 3 closes when the daemon ends, even by a crash, and the group then kills itself.
      `(trap '' TERM; read _ <&3; kill -9 0) >/dev/null 2>&1 & exec 3<&- ${INPUT_FD}<&0`,
      // The shell outlasts a SIGTERM to the group, so that the program has time to end in good order.
      "trap : TERM",
      runArguments(INPUT_FD, stdin !== ""),
    ].join("; ");
    const { PATH, HOME, LANG } = process.env;
    const folder = resolve(mount?.folder ?? "/tmp", cwd);
    // Checked first, because a failed spawn would not say that the folder is the cause.
    accessSync(folder, constants.X_OK);
    const child = spawnLeader(["/bin/sh", "-c", script, "sh", ...argv], {
      channels: 1,
      pipes: this.#pipes,
      cwd: folder,
      env: { PATH, HOME, LANG, ...env },
    });
    if (stdin !== undefined) child.stdin?.end(stdin);
    return new UnjailedProcess(child, child.stdin);
  }

  /** Nothing can be mounted without a jail, so a program works in the folder that holds the files. */
  workspacePath(mount: Mount | undefined): string {
    return mount?.folder ?? tmpdir();
  }
}
