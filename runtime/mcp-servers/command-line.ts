// A stdio server's command as its config gives it, and the code that it names.
import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, isAbsolute, join, resolve } from "node:path";
import { parseEnv } from "node:util";
import { type PackageLauncher, packageLauncherOf } from "../../sandbox/mcp-client/packages/launchers.ts";
import { localPackage } from "../../sandbox/mcp-client/packages/npx.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import { projectFolderOf } from "./project.ts";
import { expand, expandValues } from "./variables.ts";

const INTERPRETER = /^(node|nodejs|python[\d.]*)$/;
/** Programs that find code in the folder where they start, by a module's name or by a task's. */
const RUNNER =
  /^(node|nodejs|tsx|ts-node|bun|deno|npm|pnpm|yarn|python[\d.]*|uv|poetry|pipenv|pdm|hatch|bundle|ruby|php|make|just|go|cargo|dotnet|java|mvn|gradle|mix|env|(ba|da|z)?sh)$/;
/** Those that load nothing from that folder when they are given a script, unless an option tells them to. */
const SCRIPT_RUNNER = /^(node|nodejs|python[\d.]*|ruby|php|java|dotnet|(ba|da|z)?sh)$/;
const LOADS_MORE = /^(-[a-z]*[cemr]$|-p$|--(require|import|(experimental-)?loader|env-file|eval|run))/;
const SCRIPT = /^[^-].*\.([cm]?[jt]sx?|py|rb|php|pl|sh|jar|dll|go|exs)$/;
const FOLDER_OPTION = /^(-C|--(directory|project|prefix|cwd|dir))(=|$)/;

export interface CommandLine {
  /** A name, or an absolute path. */
  command: string;
  args: string[];
  cwd: string;
  /** Whether the config fixes `cwd`. If not, it lies in the workspace or a temporary folder. */
  hasOwnFolder: boolean;
  env: Record<string, string>;
  launcher: PackageLauncher | undefined;
}

/** As `stat` sees it: links are followed. */
export function kindOf(path: string): "file" | "folder" | undefined {
  try {
    return statSync(path).isDirectory() ? "folder" : "file";
  } catch {
    return undefined;
  }
}

function variablesIn(file: string): Record<string, string> {
  if (kindOf(file) !== "file") throw new Error(`its env_file, ${file}, does not exist`);
  const entries = Object.entries(parseEnv(readFileSync(file, "utf8").replace(/^\ufeff/, "")));
  // A name becomes part of a shell's script.
  return Object.fromEntries(entries.filter(([name]) => /^[A-Za-z_]\w*$/.test(name))) as Record<
    string,
    string
  >;
}

/** `workspace` is what `${workspace}` stands for. */
export function commandLineOf(config: ServerConfig, workspace: string): CommandLine {
  const project = projectFolderOf(config);
  if (project !== undefined && kindOf(expand(project)) !== "folder")
    throw new Error(`its project, ${project}, is not a folder`);
  const cwd = resolve(project ?? workspace, expand(config.cwd ?? ".", workspace));
  const hasOwnFolder = project !== undefined || isAbsolute(expand(config.cwd ?? ".", "."));
  const file = config.env_file && resolve(project ?? homedir(), expand(config.env_file, project));
  const env = { ...(file ? variablesIn(file) : {}), ...expandValues(config.env, workspace) };
  const [given = "", ...givenArgs] = [config.command ?? "", ...config.args].map((it) =>
    expand(it, workspace),
  );
  const [first = ""] = givenArgs;
  const named = [
    ...(given.includes("/") ? [given] : []),
    ...(isPlainScript({ command: given, args: givenArgs }) ? [first] : []),
  ];
  const relative = named.find((path) => !isAbsolute(path));
  if (relative !== undefined && !hasOwnFolder)
    throw new Error(`${relative} is a relative path. Make it absolute, or give the server a project`);

  const launcher = packageLauncherOf(given, givenArgs);
  const local = hasOwnFolder && launcher?.installer === "npm" ? localPackage(launcher.args, cwd) : undefined;
  const [command = "", ...args] = local ?? [given.includes("/") ? resolve(cwd, given) : given, ...givenArgs];
  return { command, args, cwd, hasOwnFolder, env, launcher: local ? undefined : launcher };
}

export const foldersIn = (list = ""): string[] => list.split(delimiter).filter(Boolean);

/** The path of a command, as a shell with these variables would find it. */
export function locate(command: string, env: Record<string, string>): string | undefined {
  const folders = foldersIn(env.PATH ?? process.env.PATH).filter(isAbsolute);
  const candidates = isAbsolute(command) ? [command] : folders.map((folder) => join(folder, command));
  return candidates.find((path) => kindOf(path) === "file");
}

/** Whether the command is `node SCRIPT` or `python SCRIPT`, which find all other code from the script's own place. */
export const isPlainScript = ({
  command,
  args: [first = "-"],
}: Pick<CommandLine, "command" | "args">): boolean =>
  INTERPRETER.test(basename(command)) && !first.startsWith("-");

/** `python -m` imports from its folder first. Where the config has not chosen that folder, it is told not to. */
export const hasSafeModulePath = ({ command, args, hasOwnFolder }: CommandLine): boolean =>
  basename(command).startsWith("python") && args.includes("-m") && !hasOwnFolder;

/** Absolute paths. */
export interface NamedCode {
  /** By their place among the arguments. */
  scripts: Map<number, string>;
  /** Where it is told to look for code that it does not name. */
  folders: string[];
  /** Whether it may load code or settings from the folder where it starts. */
  usesCwd: boolean;
}

export function codeNamedBy(line: CommandLine): NamedCode {
  const { command, args, cwd, env, launcher } = line;
  const isRunner = !launcher && RUNNER.test(basename(command));
  const option = isRunner && !isPlainScript(line) ? args.findIndex((arg) => FOLDER_OPTION.test(arg)) : -1;
  const chosen = option < 0 ? undefined : args[option]?.replace(FOLDER_OPTION, "") || args[option + 1];
  const folder = resolve(cwd, chosen ?? ".");
  const isScript = (arg: string, index: number): boolean =>
    (index === 0 && isPlainScript(line)) || (SCRIPT.test(arg) && kindOf(resolve(folder, arg)) === "file");
  const scripts = new Map(
    args.flatMap((arg, index) => (isScript(arg, index) ? [[index, resolve(folder, arg)] as const] : [])),
  );
  const before = args.slice(0, scripts.keys().next().value);
  const isSelfContained =
    (SCRIPT_RUNNER.test(basename(command)) &&
      scripts.size > 0 &&
      !before.some((it) => LOADS_MORE.test(it))) ||
    hasSafeModulePath(line);
  // A package that is given a script, as in `npx tsx server.ts`, is a runner too.
  const usesCwd = isRunner ? !isSelfContained : launcher !== undefined && scripts.size > 0;
  const libraries = [env.PYTHONPATH, env.NODE_PATH].flatMap(foldersIn).map((it) => resolve(cwd, it));
  return {
    scripts,
    folders: [...(chosen === undefined ? [] : [folder]), ...libraries],
    usesCwd: usesCwd && chosen === undefined,
  };
}
