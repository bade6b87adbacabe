// Launchers such as `npx` download their package as they start, which fails in a jail with no network.
// So the package is installed first, in a way that runs none of its code. An entry may come from a stranger's
// project, so only the settings that are listed as harmless reach the installer, and none of them names a program.
import { type ExecFileException, execFile } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { cacheFolder } from "../../base/cache-folder.js";
import { SANDBOX_LIMITS } from "../../base/limits.ts";

/** A launcher's command line. */
export interface PackageRequest {
  /** What follows its name and subcommand. */
  args: string[];
  /** Where relative paths start. */
  cwd: string;
  /** The server's own variables, which may name a registry. */
  env: Record<string, string>;
  signal: AbortSignal;
}

export interface InstalledPackage {
  /** What to run in place of the launcher. */
  argv: string[];
  /** The folder of the package's commands. */
  programs: string;
}

/** The package could be had only by running code. The launcher can still do that in a jail that has a network. */
export class NeedsJailError extends Error {}

export interface Installation {
  /** The program that installs, by the name that its user knows. */
  installer: string;
  cache: string;
  packages: string[];
  /** All else that decides what is installed. */
  options: string[];
  /** The server's variables that the installer may be given. */
  variables?: RegExp;
  /** The command lines that fill this folder, in which they run. */
  steps(folder: string): { argv: string[]; env?: Record<string, string> }[];
}

/** Splits off a launcher's own options, which end at the first word that is neither an option nor its value. */
export function splitOptions(args: string[], takesValue: RegExp): { options: string[][]; rest: string[] } {
  const rest = [...args];
  const options: string[][] = [];
  while (rest[0]?.startsWith("-")) {
    const [name = "", value] = (rest.shift() ?? "").split(/=(.*)/s);
    if (name === "--") break;
    const given = value ?? (takesValue.test(name) ? rest.shift() : undefined);
    options.push(given === undefined ? [name] : [name, given]);
  }
  return { options, rest };
}

export const valuesOf = (options: string[][], names: RegExp): string[] =>
  options.flatMap(([name = "", ...value]) => (names.test(name) ? value : []));

/** The options for the installer, as words. One that is neither `passed` nor `ignored` is refused. */
export function settingsIn(options: string[][], passed: RegExp, ignored: RegExp): string[] {
  const given = options.filter(([name = ""]) => !ignored.test(name));
  const [other] = given.find(([name = ""]) => !passed.test(name)) ?? [];
  if (other) throw new NeedsJailError(`the option ${other} cannot be used outside the jail.`);
  return given.flatMap((option) => (option[0]?.startsWith("--") ? option.join("=") : option));
}

/** Installs once, and never updates. Returns the folder. */
export async function installOnce(
  { installer, cache, packages, options, variables, steps }: Installation,
  { env, signal }: PackageRequest,
): Promise<string> {
  const settings = Object.entries(env).filter(([name]) => variables?.test(name));
  // The registry counts too, or one server's could supply another's package.
  const key = hash("sha256", [...packages, ...options, ...settings.flat()].join("\n"));
  const known = join(cacheFolder(cache), key.slice(0, 16));
  if (existsSync(known)) return realpathSync(known);
  // A link whose folder has been removed.
  rmSync(known, { force: true });
  mkdirSync(dirname(known), { recursive: true });
  // A virtual environment cannot be moved, so a link is what marks the folder as finished.
  const folder = mkdtempSync(`${known}-`);
  // uv installs itself in ~/.local/bin, which the PATH of a desktop's programs often lacks.
  const PATH = [dirname(process.execPath), process.env.PATH, join(homedir(), ".local/bin")].join(delimiter);
  try {
    for (const { argv, env: own } of steps(folder)) {
      await promisify(execFile)(argv[0] ?? "", argv.slice(1), {
        cwd: folder,
        env: { ...process.env, ...Object.fromEntries(settings), PATH, ...own },
        timeout: SANDBOX_LIMITS.mcp_install_timeout_ms,
        signal,
      });
    }
    symlinkSync(basename(folder), known);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    const { stderr, message, killed, code } = error as ExecFileException;
    if (code === "ENOENT")
      throw new Error(`${installer} is needed, and is not on the daemon's PATH. Install it`);
    const cause = killed
      ? `It was not done after ${SANDBOX_LIMITS.mcp_install_timeout_ms / 1000} s.`
      : stderr?.trim().split("\n").slice(0, 5).join(" ") || message;
    if (!existsSync(known))
      throw new Error(`${installer} could not install ${packages.join(" ")}.\n${cause}`);
  }
  return realpathSync(known);
}
