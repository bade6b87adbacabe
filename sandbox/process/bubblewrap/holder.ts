import type { ChildProcess } from "node:child_process";
import type { Readable } from "node:stream";
import { killProcess, killProcessGroup } from "../../base/kill.ts";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { shellWord } from "../../base/shell-word.ts";
import { systemPath } from "../../base/system-path.ts";
import { spawnLeader } from "../spawn.ts";
import { limitTasks, taskLimits } from "../tasks.ts";

/** The descriptor on which bubblewrap names its first process. */
const INFO_FD = 3;
/** A command's output and its exit code, each ended by a NUL. */
const ANSWER = /^([^\0]*)\0(\d+)\0/;

const NAMESPACES = [
  ...["--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"],
  ...["--hostname", "toolward", "--die-with-parent"],
  // It is root in these namespaces, so that it can mount an overlay. On the machine it stays the daemon's user.
  ...["--uid", "0", "--gid", "0", "--cap-add", "ALL"],
];

/**
 * A shell that keeps a jail's namespaces alive, and mounts and kills in them for the daemon. No program can see
 * it, since each runs in namespaces below these. It ends when its input does, as after a crash of the daemon, and
 * the kernel then kills every process of the jail.
 */
export class Holder {
  readonly ended: Promise<void>;
  readonly #child: ChildProcess;
  readonly #waiting: PromiseWithResolvers<void>[] = [];
  #pid = 0;
  #hasEnded = false;
  #errors = "";

  private constructor(child: ChildProcess) {
    this.#child = child;
    let unread = "";
    child.stdout?.setEncoding("utf8").on("data", (chunk: string) => {
      unread += chunk;
      for (let answer = ANSWER.exec(unread); answer; answer = ANSWER.exec(unread)) {
        const [whole, output = "", code] = answer;
        unread = unread.slice(whole.length);
        const waiting = this.#waiting.shift();
        if (code === "0") waiting?.resolve();
        else waiting?.reject(new Error(output.trim().split("\n")[0] || `exit code ${code}`));
      }
    });
    child.stderr?.on("data", (chunk: Buffer) => {
      this.#errors += chunk;
    });
    this.ended = new Promise((resolve) => {
      child.on("close", () => {
        this.#hasEnded = true;
        for (const { reject } of this.#waiting.splice(0)) reject(this.#endError());
        resolve();
      });
    });
  }

  /** `mounts` are bubblewrap's arguments for the holder's view of the machine. */
  static async start(bubblewrap: string, mounts: string[]): Promise<Holder> {
    // A limit that is set before the user namespace is made counts all of the user's tasks, and so caps all jails together.
    const script = `${limitTasks(taskLimits().user_cap)}; exec "$@"`;
    const argv = [bubblewrap, ...NAMESPACES, "--info-fd", `${INFO_FD}`, ...mounts, "/bin/sh", "-s"];
    // libmount's newer way to remount hands an overlay all of its options again, which it refuses.
    const env = { PATH: systemPath(), LIBMOUNT_FORCE_MOUNT2: "always" };
    const child = spawnLeader(["/bin/sh", "-c", script, "sh", ...argv], { channels: 1, cwd: "/", env });
    const holder = new Holder(child);
    (child.stdio[INFO_FD] as Readable).on("data", (chunk: Buffer) => {
      holder.#pid ||= Number(/"child-pid": *(\d+)/.exec(`${chunk}`)?.[1] ?? 0);
    });
    const timeout = setTimeout(() => holder.#kill(), SANDBOX_LIMITS.jail_start_ms);
    const named = new Promise((resolve) => child.stdio[INFO_FD]?.on("close", resolve));
    try {
      await Promise.all([
        holder.run("command -v nsenter >/dev/null || ! echo nsenter is not installed"),
        named,
      ]);
      return holder;
    } catch (error) {
      await holder.stop();
      throw error;
    } finally {
      clearTimeout(timeout);
    }
  }

  get isRunning(): boolean {
    return this.#child.exitCode === null && this.#child.signalCode === null;
  }

  /** The path by which the daemon reaches a path of the holder's. */
  pathOf(path: string): string {
    return `/proc/${this.#runningPid()}/root${path}`;
  }

  /** Runs shell text, after all that was sent before. If it fails, the error is the first line that it printed. */
  run(command: string): Promise<void> {
    if (this.#hasEnded) return Promise.reject(this.#endError());
    const answer = Promise.withResolvers<void>();
    this.#waiting.push(answer);
    // Without `command eval`, one fork that fails would end the shell, and the jail with it.
    this.#child.stdin?.write(`command eval ${shellWord(command)} </dev/null 2>&1; printf '\\0%s\\0' $?\n`);
    return answer.promise;
  }

  /** The command line that runs `argv` in the holder's user namespace, and in these others of its namespaces. */
  enter(namespaces: ("mount" | "pid" | "net" | "ipc" | "uts")[], argv: string[]): string[] {
    const options = ["user", ...namespaces].map((name) => `--${name}`);
    return [
      "nsenter",
      "--target",
      `${this.#runningPid()}`,
      ...options,
      "--preserve-credentials",
      "--",
      ...argv,
    ];
  }

  stop(): Promise<void> {
    this.#kill();
    return this.ended;
  }

  /** Killing only the first process lets bubblewrap wait until the kernel has ended all the others. */
  #kill(): void {
    if (!this.isRunning) return;
    if (this.#pid) killProcess(this.#pid);
    else killProcessGroup(this.#child.pid);
  }

  /** Throws once the holder has ended, since its id may then belong to another process. */
  #runningPid(): number {
    if (!this.isRunning) throw this.#endError();
    return this.#pid;
  }

  #endError(): Error {
    return new Error(this.#errors.trim() || "the jail has ended");
  }
}
