// Freezes a daemon's git just before or after its nth change of a ref, while the daemon itself runs on.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "./daemon.ts";
import { scratch } from "./system.ts";

export function steppingGit() {
  const folder = scratch({ left: "0" });
  const [git, left, frozen] = ["git", "left", "frozen"].map((name) => join(folder, name));
  const real = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
  writeFileSync(
    git,
    `#!/bin/sh
    [ "$1" = update-ref ] || exec ${real} "$@"
    step() {
      n=$(cat ${left}); echo $((n - 1)) > ${left}
      if [ "$n" = 1 ]; then echo $$ > ${frozen}; kill -STOP $$; fi
    }
    step; ${real} "$@" || exit; step`,
  );
  chmodSync(git, 0o755);
  const frozenPid = () => {
    const pid = existsSync(frozen) && Number(readFileSync(frozen, "utf8"));
    return pid && /\) T /.test(readFileSync(`/proc/${pid}/stat`, "latin1")) ? pid : undefined;
  };
  return {
    env: { PATH: `${folder}:${process.env.PATH}` },
    /** Begins some work. Resolves when git freezes at `step`, with its `pid`, or when the work ends first. */
    async stopAt(step, begin) {
      rmSync(frozen, { force: true });
      writeFileSync(left, `${step}`);
      let hasEnded = false;
      const outcome = begin()
        .catch((error) => error)
        .finally(() => {
          hasEnded = true;
        });
      await until(() => hasEnded || frozenPid());
      writeFileSync(left, "0");
      return { pid: frozenPid(), outcome };
    },
  };
}
