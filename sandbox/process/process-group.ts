import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { killProcessGroup } from "../base/kill.ts";
import type { ExitStatus, ProcessHandle, ResourceUsage } from "./launcher.ts";

/** The part of a handle that all launchers share: a child process that leads a process group. */
export abstract class ProcessGroup implements ProcessHandle {
  readonly stdin: Writable | null;
  readonly stdout: Readable | null;
  readonly stderr: Readable | null;
  readonly ended: Promise<ExitStatus>;
  protected readonly child: ChildProcess;

  constructor(child: ChildProcess) {
    this.child = child;
    this.stdin = child.stdin;
    this.stdout = child.stdout;
    this.stderr = child.stderr;
    child.on("exit", () => this.kill());
    this.ended = new Promise((resolve) => {
      child.on("close", (code, signal) => resolve({ code, signal, jailFailed: this.hasJailFailed() }));
    });
  }

  get isRunning(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  async outputClosed(): Promise<void> {
    await Promise.all([this.stdout, this.stderr].map((stream) => stream && once(stream, "close")));
  }

  kill(): void {
    killProcessGroup(this.child.pid);
  }

  abstract usage(): ResourceUsage | undefined;
  abstract countTasks(): number;
  protected abstract hasJailFailed(): boolean;
}
