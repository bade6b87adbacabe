import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Mount } from "../../contract/mount.ts";
import type { Jail, JailSettings, JailSpec, Launcher } from "../launcher.ts";
import type { PipeSupply } from "../pipes.ts";
import { taskLimits } from "../tasks.ts";
import { TemporaryJail } from "../temporary-jail.ts";
import { BubblewrapJail, type JailMaker } from "./jail.ts";

/** Enough tasks for the probe, but fewer than the daemon has, so the probe fails if the limit counts the daemon's. */
const PROBE_TASKS = 4;

/** Makes jails with bubblewrap. Their programs have no network of the machine's and no capabilities. */
export class Bubblewrap implements Launcher {
  readonly isJail = true;
  readonly #maker: JailMaker;
  /** Before Linux 5.14 a limit on tasks counts all of the user's, so a program cannot have a cap of its own. */
  #taskCap: JailMaker["taskCap"] = () => PROBE_TASKS;

  private constructor(bubblewrap: string, settings: JailSettings, pipes: PipeSupply) {
    this.#maker = { bubblewrap, settings, pipes, taskCap: () => this.#taskCap() };
  }

  /** Runs a program in a test jail. If that fails, it throws an error that gives the reason and the remedy. */
  static async probe(bubblewrap: string, settings: JailSettings, pipes: PipeSupply): Promise<Bubblewrap> {
    const launcher = new Bubblewrap(bubblewrap, settings, pipes);
    try {
      await using test = await TemporaryJail.open(launcher, settings.home);
      const countsOwnTasks = (await problemOfStart(test.jail)) === undefined;
      launcher.#taskCap = () => (countsOwnTasks ? taskLimits().jail_cap : undefined);
      const problem = countsOwnTasks ? undefined : await problemOfStart(test.jail);
      if (problem !== undefined) throw new Error(problem);
      return launcher;
    } catch (error) {
      throw new Error(
        `${bubblewrap} cannot start a jail (${(error as Error).message}). Allow unprivileged user namespaces: on Ubuntu, with the AppArmor profile that \`toolward doctor\` prints; in Docker, with --security-opt seccomp=unconfined.`,
      );
    }
  }

  open(spec: JailSpec): Promise<Jail> {
    return BubblewrapJail.open(this.#maker, spec);
  }

  workspacePath(mount: Mount | undefined): string {
    return mount?.at ?? "/tmp";
  }

  /** Why programs cannot work on an overlay of `workspace`, if they cannot. */
  async overlayProblem(workspace: string): Promise<string | undefined> {
    try {
      await using test = await TemporaryJail.open(this, this.#maker.settings.home);
      const overlay = await test.jail.mountOverlay(workspace, test.folder);
      const name = `toolward-probe-${process.pid}`;
      const wasSeen = existsSync(join(overlay.path, name));
      writeFileSync(join(test.folder, "upper", name), "");
      await overlay.refresh();
      const isSeen = existsSync(join(overlay.path, name));
      return isSeen && !wasSeen ? undefined : "an overlay does not show a file that is added beneath it";
    } catch (error) {
      return (error as Error).message;
    }
  }
}

async function problemOfStart(jail: Jail): Promise<string | undefined> {
  // With `read_paths`, no spare shell is left waiting.
  const confinement = { read_paths: [] };
  const program = jail.start({ argv: ["true"], cwd: ".", env: {}, stdin: "", confinement });
  program.stdout?.resume();
  const [{ code }, errors] = await Promise.all([program.ended, program.stderr && text(program.stderr)]);
  return code === 0 ? undefined : errors?.trim() || `exit code ${code}`;
}
