import type { ChildProcess } from "node:child_process";
import type { Readable, Writable } from "node:stream";
import { killProcessGroup } from "../base/kill.ts";
import type { ExitStatus, ProcessHandle, SharedMemory } from "./launcher.ts";

/** The part of a handle that all launchers share: a child process that leads a process group. */
export abstract class ProcessGroup implements ProcessHandle {
  readonly stdin: Writable | null;
  readonly stdout: Readable | null;
  readonly stderr: Readable | null;
  readonly ended: Promise<ExitStatus>;
  abstract readonly sharedMemory: SharedMemory | undefined;
  protected readonly child: ChildProcess;
  readonly #outputClosed: Promise<unknown>;

  constructor(child: ChildProcess, stdin: Writable | null) {
    this.child = child;
    this.stdin = stdin;
    this.stdout = child.stdout;
    this.stderr = child.stderr;
    child.on("exit", () => {
      killProcessGroup(child.pid);
      stdin?.destroy();
    });
    this.ended = new Promise((resolve) => {
      child.on("close", (code, signal) => resolve({ code, signal, jailFailed: this.hasJailFailed() }));
    });
    this.#outputClosed = Promise.all(
      [this.stdout, this.stderr].map((stream) => stream && new Promise((done) => stream.on("close", done))),
    );
  }

  get isRunning(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  async outputClosed(): Promise<void> {
    await this.#outputClosed;
  }

  abstract terminate(signal?: NodeJS.Signals): void;
  abstract kill(): void;
  abstract procFolder(): string | undefined;
  protected abstract hasJailFailed(): boolean;
}
