// Finds the outside programs that Toolward needs, and gets missing ones from conda-forge.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { cacheFolder } from "../../sandbox/base/cache-folder.js";

/**
 * @typedef {object} ProgramSpec
 * @property {string} title
 * @property {string} command
 * @property {string} condaSpec
 * @property {[major: number, minor: number]} oldest
 * @property {string} remedy
 */

/** @type {ProgramSpec} */
export const NODE = {
  title: "Node 24",
  command: "node",
  condaSpec: "nodejs=24",
  oldest: [24, 0],
  remedy: "install it from https://nodejs.org",
};

/** @type {ProgramSpec} */
export const RIPGREP = {
  title: "ripgrep",
  command: "rg",
  condaSpec: "ripgrep",
  oldest: [13, 0],
  remedy: "install your system's ripgrep package",
};

/** @type {ProgramSpec} */
export const BUBBLEWRAP = {
  title: "bubblewrap 0.8",
  command: "bwrap",
  condaSpec: "bubblewrap>=0.11",
  oldest: [0, 8],
  remedy: "install your system's bubblewrap package if it is that new",
};

const INSTALL_TIMEOUT_MS = 600_000;
const cache = cacheFolder();

/**
 * Returns the program's path: from the cache, from PATH, or newly installed. If that fails, the error says in
 * one line what the user can do.
 * @param {ProgramSpec} program
 */
export function requireProgram(program) {
  const cached = join(cache, program.command, "bin", program.command);
  if (existsSync(cached)) return realpathSync(cached);
  const found = findOnPath(program);
  if (found) return found;
  install(program);
  return realpathSync(cached);
}

/**
 * The first copy of the program on PATH that is new enough.
 * @param {ProgramSpec} program
 * @param {string[]} except the real paths of copies to pass over
 */
export function findOnPath(program, except = []) {
  return onPath(program.command).find(
    (path) => !except.includes(realpathSync(path)) && isNewEnough(path, program),
  );
}

/** @param {string} command */
export function onPath(command) {
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => folder.startsWith("/"));
  return folders.map((folder) => join(folder, command)).filter(existsSync);
}

/**
 * @param {string} path
 * @param {ProgramSpec} program
 */
function isNewEnough(path, { oldest }) {
  const version = /(\d+)\.(\d+)/.exec(spawnSync(path, ["--version"], { encoding: "utf8" }).stdout ?? "");
  if (!version) return false;
  return (Number(version[1]) - oldest[0] || Number(version[2]) - oldest[1]) >= 0;
}

/** @param {ProgramSpec} program */
function install({ title, command, condaSpec, remedy }) {
  const [conda] = ["micromamba", "mamba", "conda"].flatMap(onPath);
  if (!conda) {
    throw new Error(`${title} is needed: ${remedy}, or put micromamba on PATH and Toolward will get it.`);
  }
  console.error(`toolward: getting ${title} from conda-forge, once, into ${cache}`);
  mkdirSync(cache, { recursive: true });
  // A conda prefix cannot be moved, so it is made under a unique name and then linked into place.
  const prefix = join(cache, `${command}-${Date.now()}-${process.pid}`);
  const args = ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", condaSpec];
  const { status, stderr } = spawnSync(conda, args, { encoding: "utf8", timeout: INSTALL_TIMEOUT_MS });
  const link = join(cache, command);
  const holdsProgram = (/** @type {string} */ folder) => existsSync(join(folder, "bin", command));
  try {
    if (status !== 0) throw new Error(stderr?.trim().split("\n").at(-1) || `${conda} did not finish`);
    if (!holdsProgram(prefix)) throw new Error(`${conda} installed no ${command}`);
    // A cache cleaner may have emptied an earlier prefix and left its link.
    if (!holdsProgram(link)) rmSync(link, { recursive: true, force: true });
    symlinkSync(prefix, link);
  } catch (error) {
    rmSync(prefix, { recursive: true, force: true });
    // Another process may have installed the program meanwhile.
    if (holdsProgram(link)) return;
    throw new Error(`could not get ${title} (${/** @type {Error} */ (error).message}): ${remedy}.`);
  }
}
