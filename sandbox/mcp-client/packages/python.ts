// `uvx` and `pipx run`. Only wheels are installed, since building a package would run its code outside the jail.
import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import {
  type InstalledPackage,
  installOnce,
  type PackageRequest,
  splitOptions,
  valuesOf,
  wordsExcept,
} from "./install.ts";

const UV_TAKES_VALUE =
  /^(-[wcbifpPC]|--(from|with(-\w+)?|(build-)?constraints?|overrides|env-file|python(-\w+)?|(default-)?index(-\w+)?|extra-index-url|find-links|keyring-provider|resolution|prerelease|exclude-newer|link-mode|\S+-package|cache-dir|color|directory|project|config-\w+|torch-backend|allow-insecure-host))$/;
const UV_NOT_FOR_INSTALL = /^(-q|--(from|quiet|isolated|no-env-file|directory|project))$/;
const PIPX_TAKES_VALUE = /^(-i|--(spec|python|index-url|pip-args))$/;

/** `mcp-server-git@latest` and `tool[extra]==1.0` each name a command too. */
const commandIn = (spec: string): string => /^[\w.-]*/.exec(spec)?.[0] ?? "";

function requestedBy(rest: string[], from: string | undefined, cwd: string) {
  const [first, ...args] = rest;
  if (first === undefined) throw new Error("it names no package");
  const spec = from ?? first.replace(/@latest$/, "").replace(/@(?=\d)/, "==");
  return { spec: spec.startsWith(".") ? resolve(cwd, spec) : spec, command: commandIn(first), args };
}

function installedIn(programs: string, command: string, args: string[]): InstalledPackage {
  if (!existsSync(join(programs, command))) throw new Error(`its package has no command ${command}.\nIt is in ${programs}.`);
  return { argv: [command, ...args], programs };
}

export async function installForUvx(request: PackageRequest): Promise<InstalledPackage> {
  const { options, rest } = splitOptions(request.args, UV_TAKES_VALUE);
  const { spec, command, args } = requestedBy(rest, valuesOf(options, /^--from$/)[0], request.cwd);
  if (request.launcher === undefined) throw new Error("uv is not on the daemon's PATH");
  // uv builds an editable package even when it is told to build nothing.
  const [editable] = valuesOf(options, /^--with-editable$/);
  if (editable) throw new Error(`uv could not install ${editable}.\nIt would have to be built.`);
  const argv = [request.launcher, "tool", "install", "--quiet", "--no-build", "--no-compile-bytecode"];
  const settings = wordsExcept(options, UV_NOT_FOR_INSTALL);
  const steps = (folder: string) => [
    {
      argv: [...argv, ...settings, "--", spec],
      env: { UV_TOOL_DIR: join(folder, "tools"), UV_TOOL_BIN_DIR: join(folder, "bin") },
    },
  ];
  const installation = { installer: "uv", cache: "uvx", packages: [spec], options: settings, steps };
  const tools = join(await installOnce(installation, request), "tools");
  const programs = readdirSync(tools)
    .map((name) => join(tools, name, "bin"))
    .find(existsSync);
  return installedIn(programs ?? tools, command, args);
}

export async function installForPipx(request: PackageRequest): Promise<InstalledPackage> {
  const { options, rest } = splitOptions(request.args, PIPX_TAKES_VALUE);
  const { spec, command, args } = requestedBy(rest, valuesOf(options, /^--spec$/)[0], request.cwd);
  // pip builds a folder or a repository even when it is told to take only wheels.
  if (/[/:]|\.(zip|t?gz)$/.test(spec) && !spec.endsWith(".whl"))
    throw new Error(`pip could not install ${spec}.\nIt would have to be built.`);
  const [python = "python3"] = valuesOf(options, /^--python$/);
  const settings = [
    ...valuesOf(options, /^(-i|--index-url)$/).map((url) => `--index-url=${url}`),
    ...valuesOf(options, /^--pip-args$/).flatMap((words) => words.split(/\s+/)),
  ];
  const pip = ["install", "--quiet", "--disable-pip-version-check", ...settings, "--only-binary=:all:"];
  // pipx itself would start the environment's Python after the install, which runs a package's `.pth` files.
  const steps = (folder: string) => [
    { argv: [python, "-m", "venv", folder] },
    { argv: [join(folder, "bin/pip"), ...pip, "--", spec] },
  ];
  const installation = {
    installer: "pip",
    cache: "pipx",
    packages: [spec],
    options: [python, ...settings],
    steps,
  };
  return installedIn(join(await installOnce(installation, request), "bin"), command, args);
}
