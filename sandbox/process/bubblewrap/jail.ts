import { type ChildProcess, execFile } from "node:child_process";
import { accessSync, constants, existsSync, mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { promisify } from "node:util";
import { type Mount, mountArgs } from "../../contract/mount.ts";
import { removeFolder } from "../../files/disk/disk.ts";
import { isWithin } from "../../files/tree/paths.ts";
import { RUN_WITH_PIPED_INPUT, spawnShell } from "../spawn.ts";
import { limitTasks, taskLimits } from "../tasks.ts";
import { hide, type JailSettings, Layout } from "./layout.ts";

export interface Program {
  argv: string[];
  mount: Mount | undefined;
  /** Relative to the workspace. */
  cwd: string;
  env: Record<string, string>;
  /** All of its input. Without this, the caller writes to its `stdin`. */
  stdin?: string;
  /** What an MCP server may be given beyond a command. `empty_paths` are there, with nothing in them. */
  extra?: { network: boolean; read_paths: string[]; empty_paths: string[] };
}

/** Starts a program with its three streams, and a fourth on which a jail reports. It leads a process group. */
export interface Launcher {
  readonly isJail: boolean;
  start(program: Program): ChildProcess;
}

const NAME_SERVICE = ["/etc/resolv.conf", "/etc/nsswitch.conf"];
const PROBE_TIMEOUT_MS = 10_000;
/** Enough tasks for the probe, and fewer than the daemon alone has. */
const PROBE_TASKS = 4;

/**
 * A shell is the jail's first process: a missing program is its exit code 127, and by the time that it is
 * seen to end, the kernel has ended all the others.
 */
function commandOf({ argv, stdin }: Program, taskCap: number | undefined): string[] {
  const run = stdin ? RUN_WITH_PIPED_INPUT : '(exec "$@"); exit $?';
  const script = taskCap === undefined ? run : `${limitTasks(taskCap)}; ${run}`;
  return ["--", "/bin/sh", "-c", script, "sh", ...argv];
}

/** Runs programs under bubblewrap, with no network, no capabilities and their own process tree. */
export class Jail implements Launcher {
  readonly isJail = true;
  readonly bubblewrap: string;
  readonly #home: string;
  readonly #layout: Layout;
  /** Before Linux 5.14 a limit on tasks counts all of the user's, so a jail cannot have a cap of its own. */
  #countsOwnTasks = false;

  private constructor(bubblewrap: string, settings: JailSettings) {
    this.bubblewrap = bubblewrap;
    this.#home = settings.home;
    this.#layout = new Layout(settings);
  }

  /** Throws, with the reason and the remedy, unless a jail really starts here. */
  static async open(bubblewrap: string, settings: JailSettings): Promise<Jail> {
    const jail = new Jail(bubblewrap, settings);
    jail.#countsOwnTasks = (await jail.#probe(undefined, PROBE_TASKS)) === undefined;
    const problem = jail.#countsOwnTasks ? undefined : await jail.#probe(undefined);
    if (problem === undefined) return jail;
    throw new Error(
      `bubblewrap cannot start a jail (${problem}). Allow unprivileged user namespaces: on Ubuntu, with an AppArmor profile for ${bubblewrap}; in Docker, with --security-opt seccomp=unconfined.`,
    );
  }

  /** Why an overlay cannot be mounted on this folder, if it cannot. `scratch` is made and removed. */
  async overlayProblem(workspace: string, scratch: string): Promise<string | undefined> {
    const [layer = "", upper = "", work = ""] = ["layer", "upper", "work"].map((name) => join(scratch, name));
    for (const folder of [layer, upper, work]) mkdirSync(folder, { recursive: true });
    const problem = await this.#probe({ at: workspace, layers: [workspace, layer], writes: { upper, work } });
    await removeFolder(scratch);
    return problem;
  }

  start(program: Program): ChildProcess {
    const { jail_cap, user_cap } = taskLimits();
    const command = commandOf(program, this.#countsOwnTasks ? jail_cap : undefined);
    // The tool's variables are set inside: given to bubblewrap itself, LD_PRELOAD would run outside.
    // They go by a pipe, since any user of the machine can read a command line.
    const options = this.#options(program);
    const args = [this.bubblewrap, "--json-status-fd", "3", "--args", "4", ...command];
    // The limit under which a user namespace is made goes on counting all of the user's tasks.
    const script = `${limitTasks(user_cap)}; exec "$@"`;
    const child = spawnShell(script, args, { stdin: program.stdin, channels: 2, env: {} });
    (child.stdio[4] as Duplex)
      .on("error", () => {})
      .resume()
      .end(options.map((option) => `${option}\0`).join(""));
    return child;
  }

  #extraArgs({ network, read_paths, empty_paths }: NonNullable<Program["extra"]>): string[] {
    const readable = read_paths.filter(
      (path) => existsSync(path) && !isWithin(this.#home, realpathSync(path)),
    );
    return [
      ...(network ? ["--share-net", ...NAME_SERVICE.flatMap((file) => ["--ro-bind-try", file, file])] : []),
      ...empty_paths.flatMap((path) => ["--dir", path]),
      ...readable.flatMap((path) => ["--ro-bind", path, path, ...hide(this.#home, realpathSync(path), path)]),
    ];
  }

  #options({ mount, cwd, env, extra }: Program): string[] {
    const variables = Object.entries({ ...this.#layout.env, ...env }).flatMap((pair) => [
      "--setenv",
      ...pair,
    ]);
    const workspace = mount
      ? [
          ...mountArgs(mount),
          ...("folder" in mount && mount.folder === mount.at ? hide(this.#home, mount.at, mount.at) : []),
        ]
      : [];
    const folder = join(mount?.at ?? "/tmp", cwd);
    return [
      ...this.#layout.args,
      ...(extra ? this.#extraArgs(extra) : []),
      ...workspace,
      "--remount-ro",
      "/",
      "--clearenv",
      ...variables,
      "--chdir",
      folder,
      "--as-pid-1",
    ];
  }

  async #probe(mount: Mount | undefined, taskCap?: number): Promise<string | undefined> {
    const program = { argv: ["true"], mount, cwd: ".", env: {} };
    const args = [...this.#options(program), ...commandOf(program, taskCap)];
    return promisify(execFile)(this.bubblewrap, args, { env: {}, timeout: PROBE_TIMEOUT_MS }).then(
      () => undefined,
      (error: Error & { stderr?: string }) => error.stderr?.trim() || "it did not answer",
    );
  }
}

/** For profiles that require no sandbox, on machines that have no jail. It confines nothing. */
export const NO_JAIL: Launcher = {
  isJail: false,
  start({ argv, mount, cwd, env, stdin }) {
    const script = [
      ...(process.platform === "linux" ? [limitTasks(taskLimits().user_cap)] : []),
      // The fourth pipe closes when the daemon ends, however it ends, and the group then ends itself.
      "(read _ <&3; kill -9 0) >/dev/null 2>&1 & exec 3<&-",
      stdin ? RUN_WITH_PIPED_INPUT : 'exec "$@"',
    ].join("; ");
    const { PATH, HOME, LANG } = process.env;
    const folder = join(mount && "folder" in mount ? mount.folder : "/tmp", cwd);
    // A failed spawn would not say that the folder is the cause.
    accessSync(folder, constants.X_OK);
    return spawnShell(script, argv, { stdin, channels: 1, cwd: folder, env: { PATH, HOME, LANG, ...env } });
  },
};
