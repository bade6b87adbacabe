import { type ChildProcess, execFile } from "node:child_process";
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { promisify } from "node:util";
import { startOrExplain } from "../../base/out-of-resources.ts";
import type { Mount } from "../../contract/mount.ts";
import { removeFolder } from "../../files/disk/disk.ts";
import { isWithin } from "../../files/tree/paths.ts";
import type {
  Confinement,
  HelperProcess,
  HelperSpec,
  Jail,
  JailSettings,
  LaunchSpec,
  ProcessHandle,
} from "../launcher.ts";
import { RUN_WITH_PIPED_INPUT, spawnHelper, spawnShell } from "../spawn.ts";
import { limitTasks, taskLimits } from "../tasks.ts";
import { JailedProcess, STATUS_FD } from "./jailed-process.ts";
import { hide, JailLayout, mountArgs } from "./layout.ts";

/** The descriptor from which bubblewrap reads its options. */
const OPTIONS_FD = 4;
const NAME_SERVICE = ["/etc/resolv.conf", "/etc/nsswitch.conf"];
const PROBE_TIMEOUT_MS = 10_000;
/**
 * Enough tasks for the probe, but fewer than the daemon has, so
 * the probe fails if the limit counts the daemon's.
 */
const PROBE_TASKS = 4;

/**
 * The command line that runs in the jail. A shell is the first process, so a missing program gives exit code
 * 127, and the kernel has ended all other processes by the time that the shell is seen to exit.
 */
function commandOf({ argv, stdin }: LaunchSpec, taskCap: number | undefined): string[] {
  const run = stdin ? RUN_WITH_PIPED_INPUT : '(exec "$@"); exit $?';
  const script = taskCap === undefined ? run : `${limitTasks(taskCap)}; ${run}`;
  return ["--", "/bin/sh", "-c", script, "sh", ...argv];
}

/** Runs programs under bubblewrap, with no network, no capabilities and their own process tree. */
export class BubblewrapJail implements Jail {
  readonly isJail = true;
  readonly #bubblewrap: string;
  readonly #home: string;
  readonly #layout: JailLayout;
  /** Before Linux 5.14 a limit on tasks counts all of the user's, so a jail cannot have a cap of its own. */
  #countsOwnTasks = false;

  private constructor(bubblewrap: string, settings: JailSettings) {
    this.#bubblewrap = bubblewrap;
    this.#home = settings.home;
    this.#layout = new JailLayout(settings);
  }

  /** Starts a test jail. If that fails, it throws an error that gives the reason and the remedy. */
  static async open(bubblewrap: string, settings: JailSettings): Promise<Jail> {
    const jail = new BubblewrapJail(bubblewrap, settings);
    jail.#countsOwnTasks = (await jail.#probe(undefined, PROBE_TASKS)) === undefined;
    const problem = jail.#countsOwnTasks ? undefined : await jail.#probe(undefined);
    if (problem === undefined) return jail;
    throw new Error(
      `bubblewrap cannot start a jail (${problem}). Allow unprivileged user namespaces: on Ubuntu, with an AppArmor profile for ${bubblewrap}; in Docker, with --security-opt seccomp=unconfined.`,
    );
  }

  async overlayProblem(workspace: string, scratch: string): Promise<string | undefined> {
    const [layer = "", upper = "", work = ""] = ["layer", "upper", "work"].map((name) => join(scratch, name));
    for (const folder of [layer, upper, work]) mkdirSync(folder, { recursive: true });
    const problem = await this.#probe({ at: workspace, layers: [workspace, layer], writes: { upper, work } });
    await removeFolder(scratch);
    return problem;
  }

  start(spec: LaunchSpec): ProcessHandle {
    return new JailedProcess(startOrExplain(() => this.#spawn(spec)));
  }

  startHelper({ path, args, mount, signal }: HelperSpec): HelperProcess {
    if ("folder" in mount) return spawnHelper(path, args, { signal, cwd: mount.folder });
    // Only an overlay needs bubblewrap, which mounts it and leaves the rest of the machine readable.
    const options = ["--unshare-user", "--die-with-parent", "--ro-bind", "/", "/", ...mountArgs(mount)];
    return spawnHelper(this.#bubblewrap, [...options, "--chdir", mount.at, path, ...args], { signal });
  }

  workspacePath(mount: Mount | undefined): string {
    return mount?.at ?? "/tmp";
  }

  #spawn(spec: LaunchSpec): ChildProcess {
    const { jail_cap, user_cap } = taskLimits();
    const command = commandOf(spec, this.#countsOwnTasks ? jail_cap : undefined);
    // The program's variables are set inside the jail: given to bubblewrap itself, LD_PRELOAD would run code
    // outside. The options go through a pipe, since any user of the machine can read a command line.
    const options = this.#options(spec);
    const args = [
      this.#bubblewrap,
      "--json-status-fd",
      `${STATUS_FD}`,
      "--args",
      `${OPTIONS_FD}`,
      ...command,
    ];
    // A limit set before the user namespace is made counts all of
    // the user's tasks, so it caps all jails together.
    const script = `${limitTasks(user_cap)}; exec "$@"`;
    const child = spawnShell(script, args, { stdin: spec.stdin, channels: 2, env: {} });
    (child.stdio[OPTIONS_FD] as Duplex)
      .on("error", () => {})
      .resume()
      .end(options.map((option) => `${option}\0`).join(""));
    return child;
  }

  #accessArgs({ network, read_paths = [], empty_paths = [] }: Confinement): string[] {
    const readable = read_paths.filter(
      (path) => existsSync(path) && !isWithin(this.#home, realpathSync(path)),
    );
    return [
      ...(network ? ["--share-net", ...NAME_SERVICE.flatMap((file) => ["--ro-bind-try", file, file])] : []),
      ...empty_paths.flatMap((path) => ["--dir", path]),
      ...readable.flatMap((path) => ["--ro-bind", path, path, ...hide(this.#home, realpathSync(path), path)]),
    ];
  }

  #options({ cwd, env, confinement }: LaunchSpec): string[] {
    const { mount } = confinement;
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
    const folder = join(this.workspacePath(mount), cwd);
    return [
      ...this.#layout.args,
      ...this.#accessArgs(confinement),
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
    const spec = { argv: ["true"], cwd: ".", env: {}, confinement: { mount } };
    const args = [...this.#options(spec), ...commandOf(spec, taskCap)];
    return promisify(execFile)(this.#bubblewrap, args, { env: {}, timeout: PROBE_TIMEOUT_MS }).then(
      () => undefined,
      (error: Error & { stderr?: string }) => error.stderr?.trim() || "it did not answer",
    );
  }
}
