// `npx`, and its like in pnpm, Yarn and Bun.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import {
  type InstalledPackage,
  installOnce,
  NeedsJailError,
  type PackageRequest,
  settingsIn,
  splitOptions,
  valuesOf,
} from "./install.ts";

const TAKES_VALUE =
  /^(-[pcw]|--(package|call|(\S+:)?registry|cache|(user|global)config|prefix|workspace|loglevel|reporter|node-options|(https-)?proxy|cafile|tag|before|omit|include|allow-build|script-shell))$/;
const PASSED = /^--((@\S+:)?registry|tag|before|omit|include|legacy-peer-deps|force)$/;
/** Options that say how to run the package, or where, or that change nothing in it. */
const IGNORED =
  /^(-[pcwyqsd]|--(package|call|yes|no|quiet|silent|loglevel|reporter|offline|prefer-\w+|node-options|prefix|workspace|bun|cache|allow-build|ignore-\w+|no-[\w-]+))$/;
const VARIABLES = /^(npm_config_registry|npm_token|node_auth_token)$/i;
/** npm builds what it takes from a repository. */
const REPOSITORY = /(^|@)(git[+:@]|(github|gitlab|bitbucket|gist):)|^[\w-]+\/[\w.-]+(#|$)|\.git(#|$)/;
const INSTALL_OPTIONS = [
  "--ignore-scripts",
  "--allow-git=none",
  "--install-links",
  "--no-audit",
  "--no-fund",
  "--loglevel=error",
];

const manifestIn = (folder: string) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

/** Picks the command as npx does: the package's only one, or the one that is named like the package. */
function soleCommand(folder: string, name: string): string {
  const { bin = {} } = manifestIn(join(folder, "node_modules", name)) as {
    bin?: string | Record<string, string>;
  };
  const unscoped = name.replace(/^@[^/]+\//, "");
  if (typeof bin === "string" || unscoped in bin) return unscoped;
  const [only] = Object.keys(bin);
  if (only && new Set(Object.values(bin)).size === 1) return only;
  throw new Error(`${name} has no single command; write args: [-p, ${name}, COMMAND]`);
}

/** What npx would run without a download, because it is installed in this folder or in one above it. */
export function localPackage(args: string[], folder: string): string[] | undefined {
  const { options, rest } = splitOptions(args, TAKES_VALUE);
  const [name = "", ...given] = rest;
  if (!/^(@[\w.-]+\/)?\w[\w.-]*$/.test(name) || valuesOf(options, /^(-p|--package)$/).length > 0)
    return undefined;
  const programs = join(folder, "node_modules/.bin");
  if (existsSync(join(programs, name))) return [join(programs, name), ...given];
  if (existsSync(join(folder, "node_modules", name, "package.json")))
    return [join(programs, soleCommand(folder, name)), ...given];
  return folder === "/" ? undefined : localPackage(args, dirname(folder));
}

export async function installForNpx(request: PackageRequest): Promise<InstalledPackage> {
  const { options, rest } = splitOptions(request.args, TAKES_VALUE);
  const named = valuesOf(options, /^(-p|--package)$/);
  const [script] = valuesOf(options, /^(-c|--call)$/);
  const [first, ...args] = rest;
  if ((named.length > 0 ? (script ?? first) : first) === undefined)
    throw new Error("it names no package, or no command to run");
  const packages = (named.length > 0 ? named : rest.slice(0, 1)).map((spec) =>
    /^\.\.?(\/|$)/.test(spec) ? resolve(request.cwd, spec) : spec,
  );
  const settings = settingsIn(options, PASSED, IGNORED);
  const repository = packages.find((spec) => REPOSITORY.test(spec));
  if (repository) throw new NeedsJailError(`${repository} would have to be built.`);
  const steps = (folder: string) => {
    writeFileSync(join(folder, "package.json"), "{}");
    return [
      { argv: ["npm", "install", ...settings, "--prefix", folder, ...INSTALL_OPTIONS, "--", ...packages] },
    ];
  };
  const folder = await installOnce(
    { installer: "npm", cache: "npx", packages, options: settings, variables: VARIABLES, steps },
    request,
  );

  const programs = join(folder, "node_modules/.bin");
  const [name = ""] = Object.keys(manifestIn(folder).dependencies);
  const command = named.length > 0 ? rest : [join(programs, soleCommand(folder, name)), ...args];
  const variables = valuesOf(options, /^--node-options$/).map((value) => `NODE_OPTIONS=${value}`);
  const argv = script === undefined ? command : ["sh", "-c", script];
  return { argv: variables.length > 0 ? ["env", ...variables, ...argv] : argv, programs };
}
