import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { finished } from "node:stream/promises";
import { afterMicrotasks, batcher } from "../base/batcher.ts";
import { killProcessGroup } from "../base/kill.ts";
import { isOutOfResources, OUT_OF_RESOURCES } from "../base/out-of-resources.ts";
import { packagePath } from "../base/package-path.ts";
import type { CrashCode, HostCommand, HostReport, ToolCode } from "../contract/messages.ts";
import { MemoryWatch } from "./memory-watch.ts";

const LAST_WORDS_MS = 200;

/** The daemon's side of a guest. */
export interface Tenant {
  readonly session: string;
  readonly tool: ToolCode;
  readonly isBusy: boolean;
  opened(): void;
  posted(batch: string): void;
  crashed(code: CrashCode, message: string, stack?: string): void;
}

/** The daemon's handle on one host process. */
export class Host {
  readonly tenants = new Map<number, Tenant>();
  readonly exited: Promise<void>;
  isAlive = true;
  emptySinceMs = Date.now();
  readonly #child: ChildProcess;
  readonly #memory: MemoryWatch;
  readonly #send: (command: HostCommand) => void;
  #lastGuest = 0;

  constructor() {
    this.#child = fork(packagePath("dist/host.js"), [], {
      // isolated-vm needs the first flag. The second keeps garbage from passing for a tool's memory.
      execArgv: ["--no-node-snapshot", "--max-semi-space-size=8"],
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      // Its own process group: Ctrl-C reaches the daemon alone, and one signal ends all that it spawned.
      detached: true,
    });
    // A failed send means that the host is going; its exit says so. One that was never spawned has no `send`.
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

  open(tenant: Tenant): number {
    const guest = ++this.#lastGuest;
    this.tenants.set(guest, tenant);
    this.#send({ type: "open", guest, tool: tenant.tool });
    return guest;
  }

  deliver(guest: number, batch: string): void {
    const tenant = this.tenants.get(guest);
    if (!tenant) return;
    this.#memory.noteWork(tenant);
    this.#send({ type: "deliver", guest, batch });
  }

  close(guest: number): void {
    if (!this.tenants.delete(guest)) return;
    this.emptySinceMs = Date.now();
    this.#send({ type: "close", guest });
  }

  /** Tells the tenants first and kills second, so that they hear the true cause. */
  kill(code: CrashCode, message: string): void {
    if (!this.isAlive) return;
    this.isAlive = false;
    this.#memory.stop();
    for (const tenant of [...this.tenants.values()]) tenant.crashed(code, message);
    if (this.#child.exitCode === null && this.#child.signalCode === null) killProcessGroup(this.pid);
  }

  async #watchForExit(): Promise<void> {
    const child = this.#child;
    // Some allocations make V8 abort the whole process, and only its last words tell that from a crash.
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
      await finished(stderr, { signal: AbortSignal.timeout(LAST_WORDS_MS) }).catch(() => stderr.destroy());
    this.kill(
      ranOutOfMemory && cause === "SIGABRT" ? "memory_limit" : "sandbox_crashed",
      `its host ended (${cause})`,
    );
  }

  #route(report: HostReport): void {
    const tenant = this.tenants.get(report.guest);
    if (report.type === "posted") tenant?.posted(report.batch);
    else if (report.type === "opened") tenant?.opened();
    else tenant?.crashed(report.code, report.message, report.stack);
  }
}
