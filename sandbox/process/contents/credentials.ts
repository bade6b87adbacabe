// Finds the credentials that lie in installations, so that a jail can cover them.

import { basename, join } from "node:path";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import type { ShownPath } from "./contents.ts";
import { namesIn, type Pace, routeTo, statOf } from "./machine-files.ts";
import { writeOwnFile } from "./own-file.ts";

/** Files and folders that may hold a token or a password, from the top of an installation. */
const CREDENTIALS = [
  ...["credentials", "credentials.toml", "credentials.json", "auth.json", "auth.toml", "corefx/cryptography"],
  ...[
    ".env",
    ".env.local",
    ".envrc",
    ".netrc",
    ".git-credentials",
    ".ssh",
    ".aws",
    ".git/config",
    "gitconfig",
    "etc/gitconfig",
  ],
  ...[".npmrc", "npmrc", "etc/npmrc", "etc/yarnrc", "lib/node_modules/npm/npmrc", "node_modules/npm/npmrc"],
  ...["pip.conf", "etc/pip.conf", ".pypirc", "uv.toml", "uv-receipt.toml", "etc/jupyter", "etc/gemrc"],
  ...[".condarc", "condarc", "condarc.d", ".mambarc", "etc/conda/.condarc", "etc/conda/condarc"],
  // conda records each package's address, with the channel's token, and the variables that an environment sets.
  ...["conda-meta", "pkgs", "etc/conda/condarc.d", "etc/conda/activate.d/env_vars.sh"],
  ...["conf/settings.xml", "libexec/conf/settings.xml", "maven/settings.xml", "gradle.properties"],
  ...["conf/management/jmxremote.password", "management/jmxremote.password"],
];

/** Folders that hold further installations, and how many levels down those lie. */
const NESTED = new Map(Object.entries({ versions: 1, envs: 1, python: 1, installs: 2, Cellar: 2, tools: 3 }));
const SYSTEM_ROOTS = ["/usr", "/usr/local", "/usr/share/nodejs", "/etc", "/opt"];

function foldersBelow(folder: string, levels: number): string[] {
  if (levels === 0) return [folder];
  return namesIn(folder)
    .slice(0, SANDBOX_LIMITS.credential_folders)
    .map((name) => join(folder, name))
    .filter((path) => statOf(path)?.isDirectory())
    .flatMap((path) => foldersBelow(path, levels - 1));
}

/** The real paths of the credentials in these installations, and in the usual places of the system. */
export async function findCredentials(roots: Iterable<string>, pace: Pace): Promise<string[]> {
  const folders = new Set([
    ...roots,
    ...SYSTEM_ROOTS,
    ...namesIn("/etc").flatMap((name) => (name.startsWith("java") ? join("/etc", name) : [])),
    ...[foldersBelow("/usr/local", 1), foldersBelow("/opt", 1), foldersBelow("/opt", 2)].flat(),
  ]);
  const found = new Set<string>();
  for (const folder of folders.values().take(SANDBOX_LIMITS.credential_folders)) {
    await pace();
    const names = new Set(namesIn(folder));
    for (const [name, levels] of NESTED)
      if (names.has(name)) for (const nested of foldersBelow(join(folder, name), levels)) folders.add(nested);
    for (const path of CREDENTIALS) {
      if (!names.has(path.split("/")[0] ?? "") || (path === "pkgs" && !names.has("conda-meta"))) continue;
      const real = routeTo(join(folder, path))?.real;
      // A link to a folder is not followed, or it could make a whole toolchain vanish.
      if (real && (statOf(real)?.isFile() || real === join(folder, path))) found.add(real);
    }
  }
  return [...found];
}

/** Shows an empty file or folder in place of a credential. `folder` is for the empty files. */
export function coverFor(at: string, folder: string): ShownPath {
  if (statOf(at)?.isDirectory()) return { at, source: null };
  // Maven refuses an empty file.
  const [name, text] = basename(at) === "settings.xml" ? ["settings.xml", "<settings/>\n"] : ["empty", ""];
  return { at, source: writeOwnFile(folder, name, text) };
}
