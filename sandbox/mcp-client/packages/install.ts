// Launchers such as `npx` download their package as they start, which fails in a jail with no network.
// So the package is installed first, in a way that runs none of its code.
import { execFile } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { cacheFolder } from "../../base/cache-folder.js";
import { SANDBOX_LIMITS } from "../../base/limits.ts";

/** A launcher's command line. */
export interface PackageRequest {
  /** The launcher's path, if it is on this machine. */
  launcher: string | undefined;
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

export interface Installation {
  /** The program that installs, by the name that its user knows. */
  installer: string;
  cache: string;
  packages: string[];
  /** All else that decides what is installed. */
  options: string[];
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

/** The options as words again, less those of these names. */
export const wordsExcept = (options: string[][], names: RegExp): string[] =>
  options
    .filter(([name = ""]) => !names.test(name))
    .flatMap((option) => (option[0]?.startsWith("--") ? option.join("=") : option));

/** Installs once, and never updates. Returns the folder. */
export async function installOnce(
  { installer, cache, packages, options, steps }: Installation,
  { env, signal }: PackageRequest,
): Promise<string> {
  const known = join(cacheFolder(cache), hash("sha256", [...packages, ...options].join("\n")).slice(0, 16));
  if (existsSync(known)) return realpathSync(known);
  // A link whose folder has been removed.
  rmSync(known, { force: true });
  mkdirSync(dirname(known), { recursive: true });
  // A virtual environment cannot be moved, so a link is what marks the folder as finished.
  const folder = mkdtempSync(`${known}-`);
  const PATH = [dirname(process.execPath), env.PATH ?? process.env.PATH].join(delimiter);
  try {
    for (const { argv, env: own } of steps(folder)) {
      await promisify(execFile)(argv[0] ?? "", argv.slice(1), {
        cwd: folder,
        env: { ...process.env, ...installerSettings(env), PATH, ...own },
        timeout: SANDBOX_LIMITS.mcp_install_timeout_ms,
        signal,
      });
    }
    symlinkSync(basename(folder), known);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    const { stderr, message, killed } = error as Error & { stderr?: string; killed?: boolean };
    const cause = killed
      ? `It was not done after ${SANDBOX_LIMITS.mcp_install_timeout_ms / 1000} s.`
      : stderr?.trim().split("\n").slice(0, 5).join(" ") || message;
    if (!existsSync(known))
      throw new Error(`${installer} could not install ${packages.join(" ")}.\n${cause}`);
  }
  return realpathSync(known);
}

/** The others are meant for the server, and some, such as NODE_OPTIONS, would run code outside the jail. */
const installerSettings = (env: Record<string, string>): Record<string, string> =>
  Object.fromEntries(Object.entries(env).filter(([name]) => /^(npm_|uv_|pip_)/i.test(name)));
