// Version managers put shims on PATH, which choose a program when they run. So what they need cannot be found by
// following links, and is listed here.
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { parse, stringify } from "smol-toml";
import { headOf, holdsAny, namesIn, realPathOf } from "./machine-files.ts";

const MAX_SETTINGS_BYTES = 65_536;

export interface VersionManager {
  /** The manager counts as used if this program is on PATH, or if a folder of PATH lies in its root. */
  command: string;
  /** Names the root. A jail always sets it, since the default lies in a HOME that the jail does not have. */
  variable: string;
  root: string;
  parts: string[];
  /** The user's choice of versions, as files of a new HOME. */
  homeFiles?(): Record<string, string>;
}

/** Variables that choose a version. They are passed on as they are. */
export const VERSION_VARIABLES =
  /^((PY|RB|NOD|GO|J|PL)ENV_VERSION|(ASDF|MISE)_\w+_VERSION|RUSTUP_TOOLCHAIN|GOTOOLCHAIN|CONDA_DEFAULT_ENV)$/;
/** Variables that name an installation, which is then shown even if it is not on PATH. */
export const PREFIX_VARIABLES = ["JAVA_HOME", "GOROOT", "MAVEN_HOME", "M2_HOME", "GRADLE_HOME"];
/** Variables that name folders. Only the folders that the jail shows are passed on. */
export const FOLDER_VARIABLES = [
  ...PREFIX_VARIABLES,
  ...["VIRTUAL_ENV", "CONDA_PREFIX", "GEM_HOME", "GEM_PATH", "DOTNET_ROOT", "ASDF_DIR", "NVM_BIN", "NVM_INC"],
  ...["HOMEBREW_PREFIX", "HOMEBREW_CELLAR", "HOMEBREW_REPOSITORY", "LOCALE_ARCHIVE"],
  ...["LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "PKG_CONFIG_PATH"],
];

/** pyenv, and the managers that are built as it is. */
export const PYENV_FAMILY = ["pyenv", "rbenv", "nodenv", "goenv", "jenv", "plenv"];

function toolVersions(): Record<string, string> {
  const text = headOf(join(homedir(), ".tool-versions"), MAX_SETTINGS_BYTES);
  return text ? { ".tool-versions": text } : {};
}

/** Only the versions of mise's settings: its `[env]` and a tool's options may hold secrets. */
function miseVersions(): Record<string, string> {
  const { MISE_GLOBAL_CONFIG_FILE, MISE_CONFIG_DIR, XDG_CONFIG_HOME } = process.env;
  const folder = MISE_CONFIG_DIR || join(XDG_CONFIG_HOME || join(homedir(), ".config"), "mise");
  const versionOf = (tool: unknown): unknown =>
    Array.isArray(tool) ? tool.map(versionOf) : ((tool as { version?: unknown }).version ?? String(tool));
  try {
    const settings = parse(
      headOf(MISE_GLOBAL_CONFIG_FILE || join(folder, "config.toml"), MAX_SETTINGS_BYTES),
    );
    const tools = Object.entries(settings.tools ?? {}).map(([name, tool]) => [name, versionOf(tool)]);
    return { ".config/mise/config.toml": stringify({ tools: Object.fromEntries(tools) }) };
  } catch {
    // mise cannot read such a file outside the jail either.
    return {};
  }
}

/** `path` is the folders of PATH. */
export function versionManagers(path: string[]): VersionManager[] {
  const home = homedir();
  const data = process.env.XDG_DATA_HOME || join(home, ".local/share");
  const manager = (command: string, variable: string, usual: string, parts: string[]): VersionManager => ({
    command,
    variable,
    root: process.env[variable] || usual,
    parts,
  });
  // A service may have been given a shell's PATH without its other variables.
  const shimRoots = path.filter((folder) => folder.endsWith("/shims")).map(dirname);
  return [
    ...PYENV_FAMILY.map((name) =>
      manager(
        name,
        `${name.toUpperCase()}_ROOT`,
        shimRoots.find((root) => holdsAny(root, [`libexec/${name}`])) ?? join(home, `.${name}`),
        ["bin", "libexec", "plugins", `${name}.d`, "shims", "versions", "version"],
      ),
    ),
    manager("rustup", "RUSTUP_HOME", join(home, ".rustup"), ["toolchains", "settings.toml", "update-hashes"]),
    manager("uv", "UV_PYTHON_INSTALL_DIR", join(data, "uv/python"), ["."]),
    manager("volta", "VOLTA_HOME", join(home, ".volta"), ["bin", "tools", "layout.v3", "layout.v4"]),
    {
      ...manager("asdf", "ASDF_DATA_DIR", join(home, ".asdf"), [
        ...["bin", "lib", "shims", "installs", "plugins", "version.txt"],
      ]),
      homeFiles: toolVersions,
    },
    {
      ...manager("mise", "MISE_DATA_DIR", join(data, "mise"), ["shims", "installs", "plugins", "migrations"]),
      homeFiles: () => ({ ...toolVersions(), ...miseVersions() }),
    },
  ];
}

/** Python finds what `pip install --user` installed by HOME, so the jail's HOME points to those folders. */
export function userSitePackages(isShown: (real: string) => boolean): Record<string, string> {
  const sites = namesIn(join(homedir(), ".local/lib"))
    .filter((name) => name.startsWith("python"))
    .map((name) => [`.local/lib/${name}/site-packages`, realPathOf(join(homedir(), ".local/lib", name))])
    .filter(([, real = ""]) => isShown(real));
  return Object.fromEntries(sites.map(([site, real]) => [`${site}/outside.pth`, `${real}/site-packages\n`]));
}
