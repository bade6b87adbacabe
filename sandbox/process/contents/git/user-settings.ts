// The user's system and global git settings, as a jail gets them.
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { SANDBOX_LIMITS } from "../../../base/limits.ts";
import { isWithin } from "../../../files/tree/paths.ts";
import { type JailContents, OWN_FOLDER } from "../contents.ts";
import {
  configText,
  isOfRepository,
  type ListedSetting,
  lastValue,
  type Setting,
  settingsOf,
} from "./config.ts";
import { SIGNING, shownSettings } from "./shown-settings.ts";

const SYSTEM_CONFIG = `${OWN_FOLDER}/gitconfig`;
const IDENTITY_VARIABLES = [
  "GIT_AUTHOR_NAME",
  "GIT_AUTHOR_EMAIL",
  "GIT_COMMITTER_NAME",
  "GIT_COMMITTER_EMAIL",
];

/** The settings that name a file, and the name of its copy in the jail's ~/.config/git. */
const FILE_SETTINGS = {
  "core.excludesfile": "ignore",
  "core.attributesfile": "attributes",
  "commit.template": "commit-template",
  "mailmap.file": "mailmap",
  "diff.orderfile": "diff-order",
  "blame.ignorerevsfile": "blame-ignore-revs",
};
/** git reads these from the user's ~/.config/git if no setting names another file. */
const DEFAULT_FILES = ["ignore", "attributes"];

export const usualFile = (name: string): string =>
  join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", name);

export const defaultIdentity = (): Record<string, string> => ({
  "user.name": "Toolward agent",
  "user.email": process.env.EMAIL || "agent@toolward.invalid",
});

/** Those of the daemon's variables that give git an identity. */
export const identityVariables = (): Record<string, string> =>
  Object.fromEntries(
    IDENTITY_VARIABLES.map((name) => [name, process.env[name]]).filter(([, value]) => value),
  );

/** They are the weakest settings, so any of the user's takes their place. */
const defaults = (): Setting[] =>
  settingsOf({
    ...defaultIdentity(),
    // A repack in the background would be killed with its command, and would count against the plan's disk quota.
    "gc.auto": "0",
    "maintenance.auto": "false",
  });

export interface SettingsRequest {
  listed: ListedSetting[];
  /** The workspace, if its `.git` is a folder, which programs then use as it is. */
  plainRepository: string | undefined;
  /** Settings of Toolward's own, for programs to read. */
  notes: Setting[];
  folder: string;
}

export function userSettings(request: SettingsRequest): Omit<JailContents, "home_links"> {
  const { listed, plainRepository, notes, folder } = request;
  const [system = [], global = []] = ["system", "global"].map((it) =>
    listed.filter(({ scope }) => scope === it),
  );
  const own = plainRepository ? listed.filter(isOfRepository) : [];
  // The repository's config can include files that the jail does not show.
  const included = own.filter(
    ({ file }) => plainRepository && !isWithin(plainRepository, resolve(plainRepository, file)),
  );
  // Only the user's own files may name a file to copy: an agent may have written the repository's config.
  const copies = copiesOfFiles([...system, ...global]);
  const forJail = (settings: Setting[]): Setting[] =>
    shownSettings(settings).map(({ key, value }) => ({ key, value: value && expandHooksPath(key, value) }));
  const isReplaced = ({ key }: Setting): boolean => copies.some((copy) => copy.key === key);

  mkdirSync(folder, { recursive: true });
  const source = join(folder, "gitconfig");
  writeFileSync(
    source,
    configText([...defaults(), ...forJail(system), ...notes].filter((it) => !isReplaced(it))),
  );
  const globalText = configText([
    ...forJail([...global, ...included]).filter((it) => !isReplaced(it)),
    ...copies.map(({ key, path }) => ({ key, value: `~/${path}` })),
  ]);
  return {
    paths: [{ at: SYSTEM_CONFIG, source }],
    links: { "/etc/gitconfig": SYSTEM_CONFIG },
    // Otherwise `git status` would stage the index, which goes out of date when the user commits.
    env: {
      GIT_OPTIONAL_LOCKS: "0",
      GIT_CONFIG_SYSTEM: SYSTEM_CONFIG,
      ...identityVariables(),
      ...signingTurnedOff(),
    },
    home_files: {
      ".gitconfig": globalText,
      ...Object.fromEntries(copies.map(({ path, text }) => [path, text])),
    },
  };
}

const expandHome = (path: string): string => (path.startsWith("~/") ? join(homedir(), path.slice(2)) : path);

/** With the real path, the user's hooks run if `jail.read_paths` shows their folder. */
const expandHooksPath = (key: string, value: string): string =>
  key === "core.hookspath" ? expandHome(value) : value;

function copiesOfFiles(settings: Setting[]): { key: string; path: string; text: string }[] {
  return Object.entries(FILE_SETTINGS).flatMap(([key, name]) => {
    const usual = DEFAULT_FILES.includes(name) ? usualFile(name) : "";
    const text = readSmallFile(expandHome(lastValue(settings, key) ?? usual));
    return text === undefined ? [] : { key, path: `.config/git/${name}`, text };
  });
}

/** A relative path is one in the repository, which git finds by itself. */
function readSmallFile(path: string): string | undefined {
  try {
    const stats = isAbsolute(path) ? statSync(path) : undefined;
    const isSmall = stats?.isFile() && stats.size <= SANDBOX_LIMITS.git_copied_file_bytes;
    return isSmall ? readFileSync(path, "utf8") : undefined;
  } catch {
    return undefined;
  }
}

/** Only variables are stronger than a repository's own config, and any folder of the workspace may be a repository. */
function signingTurnedOff(): Record<string, string> {
  const pairs = SIGNING.flatMap((key, index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, "false"],
  ]);
  return { GIT_CONFIG_COUNT: `${SIGNING.length}`, ...Object.fromEntries(pairs) };
}
