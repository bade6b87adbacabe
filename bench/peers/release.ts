// The last release, built from this repository's history, to run beside today's source.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "../../sandbox/base/cache-folder.js";

const RELEASE = "2e82e31";
const ROOT = join(import.meta.dirname, "../..");

/** The folder of the built release. It is built on first use, and kept in the user's cache. */
export function builtRelease(): string {
  const folder = cacheFolder(`release-${RELEASE}`);
  if (existsSync(folder)) return folder;
  mkdirSync(cacheFolder(), { recursive: true });
  const cwd = mkdtempSync(`${folder}.partial-`);
  const input = execFileSync("git", ["archive", RELEASE], { cwd: ROOT, maxBuffer: 2 ** 28 });
  execFileSync("tar", ["-x"], { cwd, input });
  // Its build installs its packages.
  execFileSync(process.execPath, ["src/launcher/task.js", "build"], { cwd, stdio: [0, 2, 2] });
  renameSync(cwd, folder);
  return folder;
}

export const releaseLauncher = (): string => join(builtRelease(), "src/launcher/toolward.js");
