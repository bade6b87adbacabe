// How the daemon starts other programs. There are two back ends: bubblewrap/ and no-jail.ts.
import type { ChildProcessByStdio } from "node:child_process";
import type { Readable, Writable } from "node:stream";
import type { Mount } from "../contract/mount.ts";

/** What a jailed program may reach, besides the system folders that every jail shows. */
export interface Confinement {
  /** The workspace. Without it, the program starts in an empty temporary folder. */
  mount?: Mount | undefined;
  /** Whether it shares the machine's network. By default it has none. */
  network?: boolean;
  /** Further files and folders that it may read. */
  read_paths?: string[];
  /** Folders that exist in the jail, with nothing in them. */
  empty_paths?: string[];
}

export interface LaunchSpec {
  argv: string[];
  /** Relative to the workspace. */
  cwd: string;
  env: Record<string, string>;
  /** The program's whole input. Without it, the caller writes to the handle's `stdin`. */
  stdin?: string;
  confinement: Confinement;
}

export interface ResourceUsage {
  processes: number;
  /** Processes and threads together. */
  tasks: number;
  memory_mb: number;
}

export interface ExitStatus {
  /** Null if a signal ended the program. */
  code: number | null;
  signal: NodeJS.Signals | null;
  /** The jail broke or was killed before the program ended, so `code` and `signal` are the jail's own. */
  jailFailed: boolean;
}

/** A started program, with every process that it starts. Those are killed when the program exits. */
export interface ProcessHandle {
  readonly stdin: Writable | null;
  readonly stdout: Readable | null;
  readonly stderr: Readable | null;
  readonly isRunning: boolean;
  /** Never rejects. Some of the program's output may still be unread when it resolves. */
  readonly ended: Promise<ExitStatus>;
  /** Resolves once `stdout` and `stderr` have been read to their end. Call it right after the start. */
  outputClosed(): Promise<void>;
  kill(): void;
  /** Undefined if it cannot be measured: without a jail, or while the jail is starting or gone. */
  usage(): ResourceUsage | undefined;
  /** A cheaper way to get `usage().tasks`. Zero if it cannot be measured. */
  countTasks(): number;
}

/** One of Toolward's own helper programs, such as ripgrep, that has to see a plan's files. */
export interface HelperSpec {
  path: string;
  args: string[];
  /** Its working folder. */
  mount: Mount;
  signal: AbortSignal;
}

export type HelperProcess = ChildProcessByStdio<null, Readable, Readable>;

export interface Launcher {
  /** False for the launcher that confines nothing. */
  readonly isJail: boolean;
  start(spec: LaunchSpec): ProcessHandle;
  /** Helpers are trusted, so they get the mount and no confinement. */
  startHelper(spec: HelperSpec): HelperProcess;
  /** The path at which a started program finds this mount or, without one, its temporary folder. */
  workspacePath(mount: Mount | undefined): string;
}

/** A launcher that enforces the confinement. */
export interface Jail extends Launcher {
  /**
   * Why an overlay cannot be mounted on `workspace`, if it cannot. The folder `scratch` is made and removed.
   */
  overlayProblem(workspace: string, scratch: string): Promise<string | undefined>;
}

/** What all programs in a jail have in common. */
export interface JailSettings {
  /** The Toolward home, which is hidden wherever it lies. */
  home: string;
  read_paths: string[];
  env: Record<string, string>;
}
