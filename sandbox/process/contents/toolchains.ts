// Shows the programs on PATH, read-only, with what they need and without the credentials beside them.

import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { pacer } from "../../base/pacer.ts";
import { isWithin } from "../../files/tree/paths.ts";
import type { JailSettings } from "../launcher.ts";
import { type ContentsSource, JAIL_HOME, type JailContents } from "./contents.ts";
import { coverFor, findCredentials } from "./credentials.ts";
import { Installations } from "./installations.ts";
import { holdsAny, namesIn, realPathOf, routeTo } from "./machine-files.ts";
import { writeOwnFile } from "./own-file.ts";
import { settingsFiles } from "./package-settings.ts";
import { PrivateFolders } from "./private-folders.ts";
import { SearchCache } from "./search-cache.ts";
import { secretsBesidePrograms } from "./secrets-beside-programs.ts";
import { namedRoutes, ShownSet } from "./shown-set.ts";
import { systemView } from "./system.ts";
import {
  FOLDER_VARIABLES,
  PREFIX_VARIABLES,
  PYENV_FAMILY,
  userSitePackages,
  VERSION_VARIABLES,
  type VersionManager,
  versionManagers,
} from "./version-managers.ts";

const USUAL_PATH = ["/usr/local/bin", "/usr/bin", "/bin"];
/** The kernel's folders, and the Windows drives that WSL puts on PATH, where every file looks like a program. */
const NEVER_SHOWN = /^\/(proc|sys|dev|mnt\/[a-z]\/(Windows|WINDOWS|Users|Program[^/]*))(\/|$)/;

const foldersOf = (list = ""): string[] =>
  list
    .split(delimiter)
    .filter(isAbsolute)
    .map((folder) => resolve(folder));

const searchPath = (list = process.env.PATH): string[] => [...new Set([...foldersOf(list), ...USUAL_PATH])];

interface Search {
  settings: JailSettings;
  workspace: string | undefined;
  path: string[];
  /** A program to show even if it is not on `path`. */
  program: string | undefined;
  /** The workspace's virtual environments. */
  environments: string[];
  /** Files that are known to hold credentials. */
  secrets: string[];
}

/** What a jail needs for the programs on PATH. Paths are real ones. */
interface Toolchains extends Pick<JailContents, "links" | "env"> {
  shown: string[];
  credentials: string[];
  rehashScripts: string[];
  managers: VersionManager[];
  sitePackages: Record<string, string>;
}

const searches = new SearchCache<Toolchains>();

export const toolchainContents: ContentsSource = async ({ settings, workspace, command, folder }) => {
  const path = searchPath(command?.search_path);
  const search = {
    settings,
    workspace,
    path,
    program: command?.program,
    environments: virtualEnvironments(workspace, path),
    secrets: settingsFiles(),
  };
  const found = await searches.get(JSON.stringify(search), () => findToolchains(search));
  return {
    paths: [
      ...found.shown.map((at) => ({ at })),
      ...found.credentials.map((at) => coverFor(at, folder)),
      ...found.rehashScripts.map((at) => ({
        at,
        source: writeOwnFile(folder, "rehash", "#!/bin/sh\n", 0o755),
      })),
    ],
    links: found.links,
    env: found.env,
    home_files: Object.assign({}, found.sitePackages, ...found.managers.map((it) => it.homeFiles?.())),
  };
};

async function findToolchains(search: Search): Promise<Toolchains> {
  const { settings, workspace, path, environments, secrets } = search;
  const pace = pacer();
  const isSecret = (path: string): boolean => isWithin(settings.home, path) || isWithin(JAIL_HOME, path);
  const isInWorkspace = (path: string): boolean => workspace !== undefined && isWithin(workspace, path);
  const isBarred = (path: string): boolean => isSecret(path) || isInWorkspace(path) || NEVER_SHOWN.test(path);
  const shown = new ShownSet(systemView());
  const folders = new PrivateFolders([settings.home, ...(workspace ? [workspace] : [])]);

  // What the config names, and Toolward's own programs, come first, so that no limit leaves them out.
  const named = namedRoutes(settings.read_paths, isSecret, workspace);
  for (const route of named) shown.add(route);
  const own = new Installations(shown, folders, isSecret);
  for (const program of settings.own_programs) own.addProgram(program);

  const installations = new Installations(shown, folders, isBarred);
  if (search.program) installations.addProgram(search.program);
  const managers = versionManagers(path).filter((it) => isUsed(it, path) && routeTo(it.root, isSecret));
  for (const { root, parts } of managers) installations.addParts(root, parts);
  for (const entry of path) await installations.addProgramFolder(entry, pace);
  for (const name of PREFIX_VARIABLES) installations.addPrefix(process.env[name] ?? "");
  for (const environment of environments) installations.addPythonOf(environment);

  const isReachable = (it: string): boolean =>
    isInWorkspace(realPathOf(it)) ||
    (routeTo(it, isSecret) !== undefined && shown.showsPartOf(realPathOf(it)));
  const isCoverable = (real: string): boolean => shown.shows(real) && !isBarred(real);
  const isNeeded = (folder: string): boolean => own.usesPartOf(folder) || installations.usesPartOf(folder);
  // The config may name a credential, or a file in a folder of them, on purpose.
  const credentials = [
    ...secrets,
    ...(await findCredentials([...own.roots, ...installations.roots], pace)),
    ...(await secretsBesidePrograms(installations.programFolders, isNeeded, pace)),
  ].filter((it) => isCoverable(it) && !named.some(({ real }) => isWithin(it, real)));
  const ownFolders = settings.own_programs.map((program) => dirname(realPathOf(program)));
  const usesMise = managers.some(({ command }) => command === "mise");
  return {
    shown: shown.paths,
    credentials: outermost([...new Set(credentials)]),
    rehashScripts: rehashScripts(managers, path).filter(isCoverable),
    managers,
    sitePackages: userSitePackages((real) => shown.shows(real)),
    links: shown.links,
    env: {
      ...passedVariables(isReachable),
      ...Object.fromEntries(managers.map(({ variable, root }) => [variable, root])),
      // mise asks before it reads a project's settings, which may run code. In a jail that is harmless.
      ...(workspace && usesMise ? { MISE_TRUSTED_CONFIG_PATHS: workspace } : {}),
      PATH: [...new Set([...path.filter(isReachable), ...ownFolders])].join(delimiter),
    },
  };
}

const isUsed = ({ command, root }: VersionManager, path: string[]): boolean =>
  isAbsolute(root) && path.some((folder) => isWithin(root, folder) || holdsAny(folder, [command]));

const outermost = (paths: string[]): string[] =>
  paths.filter((path) => !paths.some((other) => other !== path && isWithin(other, path)));

/** The workspace's virtual environments: those in its top two levels, and an activated one. */
function virtualEnvironments(workspace: string | undefined, path: string[]): string[] {
  if (workspace === undefined) return [];
  const top = [".venv", ...namesIn(workspace).slice(0, SANDBOX_LIMITS.environment_candidates)].map((it) =>
    join(workspace, it),
  );
  const activated = path.map(dirname).filter((folder) => isWithin(workspace, folder));
  const candidates = new Set([...top, ...top.map((folder) => join(folder, ".venv")), ...activated]);
  return [...candidates].filter((folder) => holdsAny(folder, ["pyvenv.cfg"]));
}

/** pyenv rewrites its shims after each `pip install`, and fails if it cannot. In a jail these scripts do nothing. */
function rehashScripts(managers: VersionManager[], path: string[]): string[] {
  return managers
    .filter(({ command }) => PYENV_FAMILY.includes(command))
    .flatMap(({ command, root }) => {
      const programs = [join(root, "libexec"), ...path].flatMap((it) => routeTo(join(it, command)) ?? []);
      return [...new Set(programs.flatMap(({ real }) => routeTo(`${real}-rehash`)?.real ?? []))];
    });
}

function passedVariables(isReachable: (folder: string) => boolean): Record<string, string> {
  const versions = Object.entries(process.env).filter(([name]) => VERSION_VARIABLES.test(name));
  const folders = FOLDER_VARIABLES.map((name) => [
    name,
    foldersOf(process.env[name]).filter(isReachable).join(delimiter),
  ]);
  return Object.fromEntries([...versions, ...folders].filter(([, value]) => value));
}
