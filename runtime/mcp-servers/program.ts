// From a stdio server's config to the program that is started, with all that its jail must show.
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import type { Mount } from "../../sandbox/contract/mount.ts";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { NeedsJailError } from "../../sandbox/mcp-client/packages/install.ts";
import { holdsAny, realPathOf } from "../../sandbox/process/contents/machine-files.ts";
import { findProgramFiles, type NamedFiles } from "../../sandbox/process/contents/program-files.ts";
import type { Confinement, LaunchSpec } from "../../sandbox/process/launcher.ts";
import { accessOf, hasNetwork, type ServerConfig } from "../config/mcp-server-config.ts";
import {
  type CommandLine,
  codeNamedBy,
  commandLineOf,
  foldersIn,
  hasSafeModulePath,
  kindOf,
  locate,
  type NamedCode,
} from "./command-line.ts";
import { projectFolderOf } from "./project.ts";
import { expand } from "./variables.ts";
import { codeIn, inUserCopy, USER_COPY } from "./workspace-code.ts";

/** The name of the one file in a folder that the jail hides, so that no model takes the folder for empty. */
const HIDDEN_NOTE = "Toolward hides the files of this folder. The user can add it to read_paths";

export interface ProgramPlace {
  name: string;
  /** What `${workspace}` stands for. */
  workspace: string;
  mount: Mount | undefined;
  /** See `WorkspaceTerms`. */
  user_copy: string | undefined;
  /** Whether it is only asked for its tools. */
  isListing: boolean;
  /** The Toolward home. */
  home: string;
}

/** Puts the installed package in the place of a launcher such as `npx`. */
async function withPackage(
  config: ServerConfig,
  line: CommandLine,
  signal: AbortSignal,
): Promise<CommandLine> {
  const { launcher, cwd, env } = line;
  if (!launcher || (launcher.installer !== "npm" && !config.jail)) return line;
  try {
    const { argv, programs } = await launcher.install({ args: launcher.args, cwd, env, signal });
    // A package's commands need a Node, and the machine may have none but the daemon's.
    const folders = [programs, ...foldersIn(env.PATH ?? process.env.PATH), dirname(process.execPath)];
    const PATH = folders.filter(isAbsolute).join(delimiter);
    return { ...line, command: argv[0] ?? "", args: argv.slice(1), env: { ...env, PATH } };
  } catch (error) {
    if (!(error instanceof NeedsJailError)) throw error;
    if (hasNetwork(config) || !config.jail) return line;
    const hosts = launcher.installer === "npm" ? "@npm" : "@pip";
    throw new Error(
      `${error.message}\nInstall it yourself and name its command, or let it install itself in the jail with \`network: ["${hosts}"]\`.`,
    );
  }
}

function programOf({ command, env }: CommandLine): string {
  const found = locate(command, env) ?? (command === "node" ? process.execPath : undefined);
  if (found) return found;
  throw new Error(
    `the command ${command} ${isAbsolute(command) ? "does not exist" : "is not on the daemon's PATH"}`,
  );
}

/** Variables that keep Python's tools from taking the jail's folders for their own. */
function pythonVariables(line: CommandLine, { folders, scripts }: NamedCode): Record<string, string> {
  if (hasSafeModulePath(line)) return { PYTHONSAFEPATH: "1" };
  const isSynced = [
    ...folders,
    ...scripts.values().map(dirname),
    ...(line.hasOwnFolder ? [line.cwd] : []),
  ].some((folder) => holdsAny(folder, [".venv/pyvenv.cfg"]));
  // `uv run` would rewrite the environment, which is read-only or else the plan's.
  return basename(line.command) === "uv" && isSynced ? { UV_NO_SYNC: "1" } : {};
}

/** The daemon's PATH may lead into the workspace, where an agent could plant a `node`. Empty if it does not. */
function pathWithout(workspace: string, { env }: CommandLine): { PATH?: string } {
  const staged = foldersIn(process.env.PATH).filter((folder) => isWithin(workspace, realPathOf(folder)));
  const kept = foldersIn(env.PATH ?? process.env.PATH).filter((it) => isAbsolute(it) && !staged.includes(it));
  return staged.length > 0 ? { PATH: [...kept, dirname(process.execPath)].join(delimiter) } : {};
}

function filesNamedBy(
  line: CommandLine,
  { scripts, folders }: NamedCode,
  program: string,
  project: string | undefined,
): NamedFiles {
  const { args, env, cwd, hasOwnFolder } = line;
  const isNamed = (index: number): boolean => hasOwnFolder || isAbsolute(args[index] ?? "");
  // A shell's script names its programs among other words.
  const isShell = /^(ba|da|z)?sh$/.test(basename(line.command)) && /^-\w*c$/.test(args[0] ?? "");
  const inScript = isShell ? (args[1]?.match(/(?<=^|[\s"'])\/[^\s"';&|)]+/g) ?? []) : [];
  const values = [...args.map((arg) => arg.replace(/^--[\w-]+=/, "")), ...Object.values(env)];
  const inherited = foldersIn(process.env.PATH);
  return {
    program,
    code: [
      ...scripts.entries().flatMap(([index, path]) => (isNamed(index) ? [path] : [])),
      ...folders,
      ...inScript.filter((path) => kindOf(path) === "file" || args[1]?.includes(`cd ${path}`)),
      ...(hasOwnFolder && !(project && isWithin(project, cwd)) ? [cwd] : []),
    ],
    search_path: foldersIn(env.PATH).filter((folder) => !inherited.includes(folder)),
    // A file directly in /tmp is taken for one that it writes, in the jail's own /tmp.
    data: values.filter((value) => isAbsolute(value) && dirname(value) !== "/tmp"),
  };
}

async function confinementOf(
  config: ServerConfig,
  line: CommandLine,
  named: NamedFiles,
  place: ProgramPlace,
): Promise<Confinement> {
  const { name, workspace, mount, user_copy, home } = place;
  const project = projectFolderOf(config);
  if (line.hasOwnFolder && !mount && kindOf(line.cwd) !== "folder")
    throw new Error(`its cwd, ${line.cwd}, is not a folder`);
  const hidden = [named.program, ...named.code].find((path) => isWithin(home, path));
  if (hidden) throw new Error(`${hidden} lies in the Toolward home, which no jail shows. Move it elsewhere`);
  const needsProject = project && (accessOf(config) !== "none" || codeIn(project, line) !== "none");
  const folders = line.args.filter((arg) => isAbsolute(arg) && kindOf(arg) === "folder");
  // A server for git refuses to start on an empty folder. With no network and no calls, it can pass nothing on.
  const seesRepositories = place.isListing && !hasNetwork(config) && accessOf(config) !== "none";
  const files = await findProgramFiles(named, home);
  const notes = folders
    .filter((folder) => !place.isListing && !/^\/(tmp(\/home)?)?$/.test(folder) && folder !== workspace)
    .map((folder) => [join(folder, HIDDEN_NOTE), "/dev/null"]);
  return {
    mount,
    own_home: name,
    network: config.network === true,
    program_files: { ...files, links: { ...Object.fromEntries(notes), ...files.links } },
    read_paths: [
      ...config.read_paths.map((path) => expand(path, workspace)),
      ...folders.filter((folder) => seesRepositories && holdsAny(folder, [".git"])),
      ...(needsProject ? [project] : []),
      ...(user_copy && !mount ? [user_copy] : []),
    ],
    own_paths: user_copy && mount ? [{ at: USER_COPY, source: user_copy }] : [],
    // Servers check that the folders they are given exist, also while they are only asked for their tools.
    empty_paths: [...folders, ...(project ? [project] : []), ...(mount ? [] : [line.cwd])],
  };
}

export async function launchSpecOf(
  config: ServerConfig,
  place: ProgramPlace,
  signal: AbortSignal,
): Promise<LaunchSpec> {
  const line = await withPackage(config, commandLineOf(config, place.workspace), signal);
  const { args, cwd, env } = line;
  const program = programOf(line);
  const { mount, user_copy } = place;
  if (!config.jail) return { argv: [program, ...args], cwd, env, confinement: { mount } };

  const code = codeNamedBy(line);
  const named = filesNamedBy(line, code, program, projectFolderOf(config));
  const moved = (path: string | undefined) => path && mount && user_copy && inUserCopy(user_copy, path);
  return {
    argv: [moved(program) || program, ...args.map((arg, index) => moved(code.scripts.get(index)) || arg)],
    cwd,
    // Python's caches would join the stage.
    env: {
      PYTHONDONTWRITEBYTECODE: "1",
      ...pythonVariables(line, code),
      ...env,
      ...(mount && pathWithout(mount.at, line)),
    },
    confinement: await confinementOf(config, line, named, place),
  };
}
