// Keeps a source checkout installed and built. A published package has no sources and needs neither.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const isCheckout = existsSync(join(root, "src/cli"));
export const BUILD_STAMP = "dist/.built";
const SOURCES = ["src", "runtime", "sandbox", "tools"];

/** An environment whose PATH begins with this Node and the commands of the installed packages. */
export function checkoutEnv() {
  const folders = [dirname(process.execPath), join(root, "node_modules/.bin"), process.env.PATH];
  return { ...process.env, PATH: folders.join(delimiter) };
}

export function isBuildStale() {
  const builtMs = modifiedMs(BUILD_STAMP);
  return modifiedMs("package-lock.json") > builtMs || SOURCES.some((folder) => hasChanged(folder, builtMs));
}

/**
 * Whether anything in the folder is newer than `sinceMs`. Every command runs this, and Node's own recursive
 * listing would take twice as long.
 * @param {string} folder
 * @param {number} sinceMs
 * @returns {boolean}
 */
function hasChanged(folder, sinceMs) {
  return (
    modifiedMs(folder) > sinceMs ||
    readdirSync(root + folder, { withFileTypes: true }).some((entry) => {
      const path = `${folder}/${entry.name}`;
      return entry.isDirectory() ? hasChanged(path, sinceMs) : modifiedMs(path) > sinceMs;
    })
  );
}

/** @param {string} file */
function modifiedMs(file) {
  return statSync(root + file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

export function installIfStale() {
  if (modifiedMs("node_modules/.package-lock.json") >= modifiedMs("package-lock.json")) return;
  console.error("toolward: installing packages");
  const args = ["ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund"];
  // npm's output goes to stderr, because stdout may be a script's JSON.
  const { status } = spawnSync("npm", args, { cwd: root, env: checkoutEnv(), stdio: ["ignore", 2, 2] });
  if (status !== 0) throw new Error("`npm ci` failed; its output is above.");
}
