// `npx` downloads its package as it starts, which fails in a jail with no network.
// So the package is installed first.
import { execFile } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { SANDBOX_LIMITS } from "../base/limits.ts";

/** Splits npx's arguments. Its own options end at the first word that does not start with a dash. */
function parse(args: string[]): { packages: string[]; command: string | undefined; rest: string[] } {
  const rest = [...args];
  const packages: string[] = [];
  while (rest[0]?.startsWith("-")) {
    const [option = "", value] = (rest.shift() ?? "").split(/=(.*)/s);
    if (option === "-p" || option === "--package") packages.push(value ?? rest.shift() ?? "");
    else if (!/^(-y|-q|--|--(yes|quiet|silent|no|no-install|offline|prefer-\w+))$/.test(option)) {
      throw new Error(`npx's option ${option} is not supported; put npm's settings in ~/.npmrc`);
    }
  }
  const first = rest.shift();
  if (first === undefined) throw new Error("npx is given no package");
  return packages.length > 0
    ? { packages, command: first, rest }
    : { packages: [first], command: undefined, rest };
}

/**
 * Installs the package once, and never updates it.
 * Install scripts are skipped, so none of its code runs unjailed.
 */
export async function installForNpx(
  args: string[],
  cache: string,
  signal: AbortSignal,
): Promise<{ argv: string[]; folder: string }> {
  const { packages, command, rest } = parse(args);
  const folder = join(cache, hash("sha256", packages.join("\n")).slice(0, 16));
  if (!existsSync(folder)) await install(packages, folder, signal);
  return { argv: [join(folder, "node_modules/.bin", command ?? soleCommand(folder)), ...rest], folder };
}

async function install(packages: string[], folder: string, signal: AbortSignal): Promise<void> {
  mkdirSync(dirname(folder), { recursive: true });
  const unfinished = mkdtempSync(`${folder}-`);
  try {
    writeFileSync(join(unfinished, "package.json"), "{}");
    const options = [
      "--prefix",
      unfinished,
      "--ignore-scripts",
      "--install-links",
      "--no-audit",
      "--no-fund",
      "--loglevel=error",
    ];
    await promisify(execFile)("npm", ["install", ...options, "--", ...packages], {
      cwd: unfinished,
      env: { ...process.env, PATH: [dirname(process.execPath), process.env.PATH].join(delimiter) },
      timeout: SANDBOX_LIMITS.mcp_install_timeout_ms,
      signal,
    });
    renameSync(unfinished, folder);
  } catch (error) {
    rmSync(unfinished, { recursive: true, force: true });
    const { stderr, message } = error as Error & { stderr?: string };
    const cause = stderr?.trim().split("\n").slice(0, 3).join(" ") || message;
    if (!existsSync(folder)) throw new Error(`npm could not install ${packages.join(" ")}.\n${cause}`);
  }
}

/** Picks the command as npx does: the package's only one, or the one that is named like the package. */
function soleCommand(folder: string): string {
  const manifestIn = (path: string) => JSON.parse(readFileSync(join(path, "package.json"), "utf8"));
  const [name = ""] = Object.keys(manifestIn(folder).dependencies);
  const { bin = {} } = manifestIn(join(folder, "node_modules", name)) as {
    bin?: string | Record<string, string>;
  };
  const unscoped = name.replace(/^@[^/]+\//, "");
  if (typeof bin === "string" || unscoped in bin) return unscoped;
  const [only] = Object.keys(bin);
  if (only && new Set(Object.values(bin)).size === 1) return only;
  throw new Error(`${name} has no single command; write args: [-p, ${name}, COMMAND]`);
}
