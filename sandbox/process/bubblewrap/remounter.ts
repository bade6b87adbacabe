import type { ChildProcess } from "node:child_process";
import { killProcessGroup } from "../../base/kill.ts";
import { shellWord, spawnLeader, systemPath } from "../spawn.ts";
import type { Holder } from "./holder.ts";

const MOUNT_CALL = ({ x64: 165, arm64: 40 } as Record<string, number>)[process.arch];
const MS_REMOUNT = 32;
/** Remounts for each line that it reads, and prints a dot. It ends at any failure, and in a Perl of 32 bits. */
const SCRIPT = `exit if length pack("p", undef) != 8; $| = 1; ($source, $folder) = ("overlay", @ARGV);
while (<STDIN>) { exit if syscall(${MOUNT_CALL}, $source, $folder, 0, ${MS_REMOUNT}, 0); print "." }`;

/** A series is this many remounts with no longer pause between two. */
const SERIES = { length: 20, pause_ms: 1000 };

/**
 * Remounts an overlay. That changes no option here: it makes the kernel forget the names that it has looked up.
 * Starting `mount` takes as long as all the rest of a call to a gated server, and Node cannot make the system call.
 * So for the length of a series of calls, a Perl process in the holder's namespaces makes it, if the machine has Perl.
 */
export class Remounter {
  readonly #holder: Holder;
  readonly #folder: string;
  readonly #waiting: ((isDone: boolean) => void)[] = [];
  readonly #pause = setTimeout(() => this.endSeries(), SERIES.pause_ms).unref();
  #count = 0;
  #helper: ChildProcess | undefined;

  constructor(holder: Holder, folder: string) {
    this.#holder = holder;
    this.#folder = folder;
    void holder.ended.then(() => this.endSeries());
  }

  async remount(): Promise<void> {
    this.#pause.refresh();
    if (++this.#count === SERIES.length && MOUNT_CALL) this.#startHelper();
    if (this.#helper && (await this.#ask(this.#helper))) return;
    await this.#holder.run(`mount -n -c -o remount overlay ${shellWord(this.#folder)}`);
  }

  endSeries(): void {
    this.#count = 0;
    if (this.#helper?.exitCode === null && this.#helper.signalCode === null)
      killProcessGroup(this.#helper.pid);
    this.#dropHelper();
  }

  #ask(helper: ChildProcess): Promise<boolean> {
    helper.stdin?.write("\n");
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  #startHelper(): void {
    try {
      const argv = this.#holder.enter(["mount"], ["perl", "-e", SCRIPT, "--", this.#folder]);
      const helper = spawnLeader(argv, { channels: 0, cwd: "/", env: { PATH: systemPath() } });
      helper.stderr?.resume();
      helper.stdout?.on("data", ({ length }: Buffer) => {
        if (this.#helper === helper) for (const resolve of this.#waiting.splice(0, length)) resolve(true);
      });
      this.#helper = helper.on("close", () => this.#helper === helper && this.#dropHelper());
    } catch {
      // The machine has no room for another process, and `mount` will say so.
    }
  }

  #dropHelper(): void {
    this.#helper = undefined;
    for (const resolve of this.#waiting.splice(0)) resolve(false);
  }
}
