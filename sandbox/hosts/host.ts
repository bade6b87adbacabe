import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { finished } from "node:stream/promises";
import { afterMicrotasks, batcher } from "../base/batcher.ts";
import { killProcessGroup } from "../base/kill.ts";
import { isOutOfResources, OUT_OF_RESOURCES } from "../base/out-of-resources.ts";
import { packagePath } from "../base/package-path.ts";
import type { CrashCode, HostCommand, HostReport, ToolCode } from "../contract/messages.ts";
import { MemoryWatch } from "./memory-watch.ts";

const STDERR_DRAIN_MS = 200;

/** The daemon's handle on one guest, which is told what the guest's host reports about it. */
export interface GuestHandle {
  readonly session: string;
  readonly tool: ToolCode;
  readonly isBusy: boolean;
  opened(): void;
  posted(batch: string): void;
  crashed(code: CrashCode, message: string, stack?: string): void;
}

/** The daemon's handle on one host process. */
export class Host {
  readonly guests = new Map<number, GuestHandle>();
  readonly exited: Promise<void>;
  isAlive = true;
  emptySinceMs = Date.now();
  readonly #child: ChildProcess;
  readonly #memory: MemoryWatch;
  readonly #send: (command: HostCommand) => void;
  #lastGuest = 0;

  constructor() {
    this.#child = fork(packagePath("dist/host.js"), [], {
      // isolated-vm needs the first flag.
      // The second limits uncollected garbage, which would count as a tool's memory.
      execArgv: ["--no-node-snapshot", "--max-semi-space-size=8"],
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      // In its own process group, the host misses the terminal's
      // Ctrl-C, and one signal ends all that it spawned.
      detached: true,
    });
    // Send errors are ignored, since the host's exit is reported anyway.
    // A host that failed to spawn has no `send`.
    this.#send = batcher(afterMicrotasks, (commands) => this.#child.send?.(commands, () => {}));
    this.#memory = new MemoryWatch(this, (used_mb) =>
      this.kill("memory_limit", `its host grew to ${used_mb} MB`),
    );
    this.#child.on("message", (reports: HostReport[]) => {
      for (const report of reports) this.#route(report);
    });
    this.exited = this.#watchForExit();
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  get rss_mb(): number {
    return this.#memory.rss_mb;
  }

  open(guest: GuestHandle): number {
    const id = ++this.#lastGuest;
    this.guests.set(id, guest);
    this.#send({ type: "open", guest: id, session: guest.session, tool: guest.tool });
    return id;
  }

  deliver(id: number, batch: string): void {
    const guest = this.guests.get(id);
    if (!guest) return;
    this.#memory.noteWork(guest);
    this.#send({ type: "deliver", guest: id, batch });
  }

  close(id: number): void {
    if (!this.guests.delete(id)) return;
    this.emptySinceMs = Date.now();
    this.#send({ type: "close", guest: id });
  }

  /** Fails the guests before it kills the process, so that they report this cause and not the signal. */
  kill(code: CrashCode, message: string): void {
    if (!this.isAlive) return;
    this.isAlive = false;
    this.#memory.stop();
    for (const guest of [...this.guests.values()]) guest.crashed(code, message);
    if (this.#child.exitCode === null && this.#child.signalCode === null) killProcessGroup(this.pid);
  }

  async #watchForExit(): Promise<void> {
    const child = this.#child;
    // V8 aborts the whole process on some failed allocations. Only stderr tells that from another crash.
    let ranOutOfMemory = false;
    const stderr = child.stderr?.on("data", (chunk: Buffer) => {
      ranOutOfMemory ||= chunk.includes("out of memory");
      process.stderr.write(chunk, () => {});
    });
    const cause = await once(child, "exit").then(
      ([code, signal]) => signal ?? `exit code ${code}`,
      (error: NodeJS.ErrnoException) =>
        isOutOfResources(error) ? `it could not be started: ${OUT_OF_RESOURCES}` : `${error}`,
    );
    killProcessGroup(this.pid);
    if (stderr)
      await finished(stderr, { signal: AbortSignal.timeout(STDERR_DRAIN_MS) }).catch(() => stderr.destroy());
    this.kill(
      ranOutOfMemory && cause === "SIGABRT" ? "memory_limit" : "sandbox_crashed",
      `its host ended (${cause})`,
    );
  }

  #route(report: HostReport): void {
    const guest = this.guests.get(report.guest);
    if (report.type === "posted") guest?.posted(report.batch);
    else if (report.type === "opened") guest?.opened();
    else guest?.crashed(report.code, report.message, report.stack);
  }
}
