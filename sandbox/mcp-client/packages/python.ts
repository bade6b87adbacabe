// `uvx` and `pipx run`. Only wheels are installed, since building a package would run its code outside the jail.
import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import {
  type InstalledPackage,
  installOnce,
  NeedsJailError,
  type PackageRequest,
  settingsIn,
  splitOptions,
  valuesOf,
} from "./install.ts";

const UV_TAKES_VALUE =
  /^(-[wcbifpPC]|--(from|with(-\w+)?|(build-)?constraints?|overrides|env-file|python(-\w+)?|(default-)?index(-\w+)?|extra-index-url|find-links|keyring-provider|resolution|prerelease|exclude-newer|link-mode|\S+-package|cache-dir|color|directory|project|config-\w+|torch-backend|allow-insecure-host))$/;
const UV_PASSED =
  /^(-[wifp]|--(with|python|(default-)?index(-url|-strategy)?|extra-index-url|find-links|no-index|resolution|prerelease|exclude-newer|offline|native-tls|system-certs))$/;
const UV_IGNORED =
  /^(-[qnU]|--(from|quiet|isolated|refresh|upgrade|color|directory|project|no-(env-file|cache|progress)))$/;
const UV_VARIABLES =
  /^UV_((DEFAULT_)?INDEX(_\w+)?|EXTRA_INDEX_URL|FIND_LINKS|PRERELEASE|NATIVE_TLS|OFFLINE)$/;
const PIPX_TAKES_VALUE = /^(-i|--(spec|python|index-url|pip-args))$/;

const PIPX_IGNORED = /^(-[qv]|--(quiet|verbose|no-cache))$/;

/** Any other value of `--python` is a program, which the installer would run. */
function pythonVersionIn(options: string[][]): string | undefined {
  const given = valuesOf(options, /^(-p|--python)$/);
  const other = given.find((python) => !/^(python)?[\d.<>=,~]*$/.test(python));
  if (other)
    throw new NeedsJailError(`--python can name only a version outside the jail, and ${other} is none.`);
  return given.at(-1)?.replace("python", "");
}

/** An installer fails in many words for a package that has no wheel. */
function asNeedingJail(error: Error): never {
  throw /wheel|build|no matching distribution/i.test(error.message)
    ? new NeedsJailError(error.message)
    : error;
}

/** `mcp-server-git@latest` and `tool[extra]==1.0` each name a command too. */
const commandIn = (spec: string): string => /^[\w.-]*/.exec(spec)?.[0] ?? "";

function requestedBy(rest: string[], from: string | undefined, cwd: string) {
  const [first, ...args] = rest;
  if (first === undefined) throw new Error("it names no package");
  const spec = from ?? first.replace(/@latest$/, "").replace(/@(?=\d)/, "==");
  return { spec: spec.startsWith(".") ? resolve(cwd, spec) : spec, command: commandIn(first), args };
}

function installedIn(programs: string, command: string, args: string[]): InstalledPackage {
  if (!existsSync(join(programs, command)))
    throw new Error(`its package has no command ${command}.\nIt is in ${programs}.`);
  return { argv: [command, ...args], programs };
}

export async function installForUvx(request: PackageRequest): Promise<InstalledPackage> {
  const { options, rest } = splitOptions(request.args, UV_TAKES_VALUE);
  const { spec, command, args } = requestedBy(rest, valuesOf(options, /^--from$/)[0], request.cwd);
  pythonVersionIn(options);
  const argv = ["uv", "tool", "install", "--quiet", "--no-build", "--no-compile-bytecode"];
  const settings = settingsIn(options, UV_PASSED, UV_IGNORED);
  const steps = (folder: string) => [
    {
      argv: [...argv, ...settings, "--", spec],
      env: { UV_TOOL_DIR: join(folder, "tools"), UV_TOOL_BIN_DIR: join(folder, "bin") },
    },
  ];
  const installation = {
    installer: "uv",
    cache: "uvx",
    packages: [spec],
    options: settings,
    variables: UV_VARIABLES,
    steps,
  };
  const tools = join(await installOnce(installation, request).catch(asNeedingJail), "tools");
  const programs = readdirSync(tools)
    .map((name) => join(tools, name, "bin"))
    .find(existsSync);
  return installedIn(programs ?? tools, command, args);
}

export async function installForPipx(request: PackageRequest): Promise<InstalledPackage> {
  const { options, rest } = splitOptions(request.args, PIPX_TAKES_VALUE);
  const { spec, command, args } = requestedBy(rest, valuesOf(options, /^--spec$/)[0], request.cwd);
  // pip builds what is named by a path or an address even when it is told to take only wheels, so only the
  // user's own index is used.
  if (/[/:]|\.(zip|whl|t?gz)$/.test(spec)) throw new NeedsJailError(`${spec} may have to be built.`);
  settingsIn(options, /^--(spec|python)$/, PIPX_IGNORED);
  const python = `python${pythonVersionIn(options) || "3"}`;
  const pip = ["install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:"];
  // pipx itself would start the environment's Python after the install, which runs a package's `.pth` files.
  const steps = (folder: string) => [
    { argv: [python, "-m", "venv", folder] },
    { argv: [join(folder, "bin/pip"), ...pip, "--", spec] },
  ];
  const installation = {
    installer: python,
    cache: "pipx",
    packages: [spec],
    options: [python],
    steps,
  };
  return installedIn(
    join(await installOnce(installation, request).catch(asNeedingJail), "bin"),
    command,
    args,
  );
}
