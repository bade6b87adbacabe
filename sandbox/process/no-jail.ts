import { accessSync, constants } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startOrExplain } from "../base/out-of-resources.ts";
import type { Mount } from "../contract/mount.ts";
import type { Launcher, LaunchSpec, ProcessHandle } from "./launcher.ts";
import { ProcessGroup } from "./process-group.ts";
import { RUN_WITH_PIPED_INPUT, spawnHelper, spawnShell } from "./spawn.ts";
import { limitTasks, taskLimits } from "./tasks.ts";

const OUTPUT_GRACE_MS = 1000;

class UnjailedProcess extends ProcessGroup {
  /** A process that has left the group survives the kill, and could keep the pipes open for ever. */
  override async outputClosed(): Promise<void> {
    let grace: NodeJS.Timeout | undefined;
    this.child.on("exit", () => {
      grace = setTimeout(() => {
        for (const pipe of [this.stdout, this.stderr, ...this.child.stdio]) pipe?.destroy();
      }, OUTPUT_GRACE_MS);
    });
    await Promise.all([super.outputClosed(), this.ended]);
    clearTimeout(grace);
  }

  usage(): undefined {
    return undefined;
  }

  countTasks(): number {
    return 0;
  }

  protected hasJailFailed(): boolean {
    return false;
  }
}

function start({ argv, cwd, env, stdin, confinement: { mount } }: LaunchSpec): ProcessHandle {
  const script = [
    ...(process.platform === "linux" ? [limitTasks(taskLimits().user_cap)] : []),
    // Descriptor 3 closes when the daemon ends, even by a crash, and the group then kills itself.
    "(read _ <&3; kill -9 0) >/dev/null 2>&1 & exec 3<&-",
    stdin ? RUN_WITH_PIPED_INPUT : 'exec "$@"',
  ].join("; ");
  const { PATH, HOME, LANG } = process.env;
  const folder = join(mount && "folder" in mount ? mount.folder : "/tmp", cwd);
  // Checked first, because a failed spawn would not say that the folder is the cause.
  accessSync(folder, constants.X_OK);
  const child = spawnShell(script, argv, {
    stdin,
    channels: 1,
    cwd: folder,
    env: { PATH, HOME, LANG, ...env },
  });
  child.stdio[3]?.on("error", () => {});
  return new UnjailedProcess(child);
}

/** Nothing can be mounted without a jail, so a program works in the folder that holds the files. */
const folderOf = (mount: Mount): string => ("folder" in mount ? mount.folder : mount.at);

/** The launcher for machines that have no jail, and for servers with `jail: false`. It confines nothing. */
export const NO_JAIL: Launcher = {
  isJail: false,
  start: (spec) => startOrExplain(() => start(spec)),
  startHelper: ({ path, args, mount, signal }) => spawnHelper(path, args, { signal, cwd: folderOf(mount) }),
  workspacePath: (mount) => (mount ? folderOf(mount) : tmpdir()),
};
