// The clients take about 800 MB, so they have a package.json of their own, and only these tests fetch them.
// They go into the user's cache: under test/, `npm test` would find the test files that their packages ship.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "../../sandbox/base/cache-folder.js";

export const CLIENT_PACKAGES = cacheFolder("test-clients/clients/node_modules");
export const PROJECT_PACKAGES = cacheFolder("test-clients/project/node_modules");

/** Installs what the lock file in `source` pins, unless the last install that finished was of the same file. */
function install(source, packages) {
  const lock = readFileSync(join(source, "package-lock.json"), "utf8");
  const installedLock = join(packages, ".installed-lock.json");
  if (existsSync(installedLock) && readFileSync(installedLock, "utf8") === lock) return;
  const cwd = join(packages, "..");
  for (const file of ["package.json", "package-lock.json"]) cpSync(join(source, file), join(cwd, file));
  execFileSync("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund"], { cwd, stdio: [0, 2, 2] });
  writeFileSync(installedLock, lock);
}

export const installProject = () => install(join(import.meta.dirname, "project"), PROJECT_PACKAGES);

export function setup() {
  install(import.meta.dirname, CLIENT_PACKAGES);
  installProject();
}
