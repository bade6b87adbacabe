// Stops a real daemon just before its nth change of a workspace, so that a test meets every moment of an apply.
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
    /** Begins some work. Resolves with whether the process has stopped, or else the work has ended with fewer changes. */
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
