// How the daemon starts other programs. There are two back ends: bubblewrap/ and no-jail.ts.
import type { Duplex, Readable, Writable } from "node:stream";
import type { Mount, OverlayHost } from "../contract/mount.ts";
import type { HiddenPaths } from "../files/tree/hidden.ts";

/** The files that belong to one program. Paths are real ones. */
export interface ProgramFiles {
  paths: string[];
  /** The symbolic links that lead to them. */
  links: Record<string, string>;
  /** What lies in them and must be covered. */
  credentials: string[];
}

/** What a jailed program may reach, besides what its jail shows to every program. */
export interface Confinement {
  /** The workspace. Without it, the program starts in /tmp. */
  mount?: Mount | undefined;
  /** Whether it has the machine's network in place of its jail's. */
  network?: boolean;
  /** Further files and folders that it may read. */
  read_paths?: string[];
  /** Its own code, which it may read too. */
  program_files?: ProgramFiles;
  /** Folders that exist for it, with nothing in them. */
  empty_paths?: string[];
  /** The name of a HOME that the jail's other programs can neither read nor plant files in. */
  own_home?: string;
  /** Files and folders of Toolward's own that only this program is shown. A writable one must be its jail's `own_folder`. */
  own_paths?: { at: string; source: string; writable?: boolean }[];
}

export interface LaunchSpec {
  argv: string[];
  /** Absolute, or relative to the workspace. */
  cwd: string;
  env: Record<string, string>;
  /** The program's whole input. Without it, the caller writes to the handle's `stdin`. */
  stdin?: string;
  /** In a jail, gives it one more socket, as `CHANNEL_FD`. */
  has_channel?: boolean;
  /** In a jail, keeps a line such as "Terminated" out of its errors when a signal ends it. */
  is_quiet?: boolean;
  confinement: Confinement;
}

/** A jail's /dev/shm, whose files are kept in memory. */
export interface SharedMemory {
  /** Throws once the jail has ended. */
  usedBytes(): number;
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
  /** The other end of its `CHANNEL_FD`, if it has one. */
  readonly channel?: Duplex | undefined;
  readonly isRunning: boolean;
  /** The same object for all programs of one jail. Undefined without a jail. */
  readonly sharedMemory: SharedMemory | undefined;
  /** Never rejects. Some of the program's output may still be unread when it resolves. */
  readonly ended: Promise<ExitStatus>;
  /** Resolves once `stdout` and `stderr` have been read to their end. */
  outputClosed(): Promise<void>;
  /** Asks the program to end, by default with SIGTERM. */
  terminate(signal?: NodeJS.Signals): void;
  kill(): void;
  /** A /proc that lists only this program's processes. Undefined without a jail, or while it is starting or gone. */
  procFolder(): string | undefined;
}

export interface ProgramStarter {
  start(spec: LaunchSpec): ProcessHandle;
}

/** One plan's jail. Its programs share a loopback, /tmp and HOME, and each has its own process table. */
export interface Jail extends ProgramStarter, OverlayHost {
  readonly isRunning: boolean;
  /** Never rejects. By then every program in the jail has been killed. */
  readonly ended: Promise<void>;
  /** The machine's folders that hold what its programs write outside the workspace, such as /tmp and caches. */
  readonly lastingFolders: string[];
  /** Removes the large files in /tmp and HOME, and empties the caches. It never rejects. */
  freeSpace(): Promise<void>;
  /** The command line that runs one of Toolward's own programs in the jail's network, and otherwise unconfined. */
  inNetwork(argv: string[]): string[];
  close(): Promise<void>;
}

/** What a jail needs for a command that the operator has typed. */
export interface OperatorCommand {
  /** The operator's PATH, which takes the place of the daemon's. */
  search_path: string;
  /** The program's absolute path. Its installation is shown. */
  program: string;
  /** A folder outside the plan's own that the program may be given to write in. */
  own_folder?: string | undefined;
}

export interface JailSpec {
  /** A folder of the plan's own, in the Toolward home. /tmp and HOME last there, and mounted folders lie in it. */
  folder: string;
  workspace?: string | undefined;
  /** What the workspace's mount leaves out. */
  hidden?: HiddenPaths | undefined;
  /** Whether programs may be given the workspace itself to write in. */
  writesInPlace?: boolean;
  command?: OperatorCommand | undefined;
}

export interface Launcher {
  /** False for the launcher that confines nothing. */
  readonly isJail: boolean;
  open(spec: JailSpec): Promise<Jail>;
  /** The path at which a started program finds this mount or, without one, its temporary folder. */
  workspacePath(mount: Mount | undefined): string;
}

/** What all jails have in common. */
export interface JailSettings {
  /** The Toolward home, which is hidden wherever it lies. */
  home: string;
  read_paths: string[];
  env: Record<string, string>;
  /** Toolward's own programs that run in jails, such as ripgrep. */
  own_programs: string[];
}
