// Disks that a test can break and mend under a real daemon. Each gives the `home` and `env` to start it with.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { SANDBOX_LIMITS } from "../../sandbox/base/limits.ts";
import { scratch } from "./system.ts";

export const failedCommits = (daemon) => daemon.output.split("a commit failed").length - 1;

/** A tmpfs in a mount namespace of its own, which every Toolward process enters as it starts. */
export async function smallDisk(folder = scratch()) {
  const size = SANDBOX_LIMITS.disk_reserve_bytes + 2 ** 25;
  const mount = `mkdir -p "$0" && mount -t tmpfs -o size=${size} small "$0" && echo mounted && exec cat`;
  const keeper = spawn("unshare", ["--map-root-user", "--mount", "sh", "-c", mount, folder]);
  onTestFinished(() => void keeper.stdin.end());
  const [said] = await Promise.race([once(keeper.stdout, "data"), once(keeper.stderr, "data")]);
  expect(`${said}`).toBe("mounted\n");

  const enter = `
    const { NODE_OPTIONS, ...env } = process.env;
    const into = ["nsenter", "--target", "${keeper.pid}", "--user", "--mount", "--preserve-credentials"];
    process.execve("/usr/bin/env", ["env", ...into, ...process.argv], env);`;
  const outside = `/proc/${keeper.pid}/root${folder}`;
  const ballast = join(outside, "ballast");
  return {
    folder,
    /** The same folder, as seen from outside the mount namespace. */
    outside,
    home: join(outside, "home"),
    env: {
      TOOLWARD_HOME: join(folder, "home"),
      NODE_OPTIONS: `--require ${join(scratch({ "enter.cjs": enter }), "enter.cjs")}`,
    },
    break(free_bytes = 0) {
      writeFileSync(`${ballast}.free`, Buffer.alloc(free_bytes));
      const chunk = Buffer.alloc(2 ** 24);
      expect(() => {
        for (;;) appendFileSync(ballast, chunk);
      }).toThrow("ENOSPC");
      rmSync(`${ballast}.free`);
    },
    mend: () => rmSync(ballast, { force: true }),
  };
}

/**
 * A disk on which `call`, "write" or "fsync", fails with EIO: after `break()`, or once `flag` holds its name.
 */
export function failingDisk(call, flag = join(scratch(), "flag")) {
  const library = join(scratch(), "failing-disk.so");
  execFileSync("cc", [
    "-shared",
    "-fPIC",
    "-o",
    library,
    join(import.meta.dirname, "failing-disk.c"),
    "-ldl",
  ]);
  const home = join(scratch(), "home");
  return {
    home,
    env: { LD_PRELOAD: library, FAIL_UNDER: home, FAIL_WHILE: flag },
    break: () => writeFileSync(flag, call),
    mend: () => rmSync(flag, { force: true }),
  };
}
