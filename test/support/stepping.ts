// Freezes a real daemon just before its nth change to a
// workspace, so that a test can try every step of an apply.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "./daemon.ts";
import { scratch } from "./system.ts";

export function stepping(folder) {
  const [library, counter] = ["stepping.so", "left"].map((name) => join(scratch(), name));
  execFileSync("cc", ["-shared", "-fPIC", "-o", library, join(import.meta.dirname, "stepping.c"), "-ldl"]);
  return {
    env: { LD_PRELOAD: library, STEPS_UNDER: `${folder}/`, STEPS_LEFT: counter },
    /**
     * Begins some work. Resolves when the daemon freezes at `step` or the work ends first, and says which.
     */
    async stopAt(step, begin) {
      writeFileSync(counter, `${step}`);
      const { pid, work } = begin();
      let hasEnded = false;
      const outcome = work
        .catch((error) => error)
        .finally(() => {
          hasEnded = true;
        });
      const isStopped = () => /\) T /.test(readFileSync(`/proc/${pid}/stat`, "latin1"));
      await until(() => hasEnded || isStopped());
      writeFileSync(counter, "0");
      return { isStopped: !hasEnded, outcome };
    },
  };
}
