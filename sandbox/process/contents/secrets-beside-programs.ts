// A folder of PATH is shown whole, and users keep other things there too. This finds those that look secret.
import type { Stats } from "node:fs";
import { basename, join } from "node:path";
import { holdsAny, isProgram, namesIn, type Pace, statOf } from "./machine-files.ts";

/** A hidden name, or one that speaks of a secret or of settings. */
const SECRET_NAME = /^\.|token|secret|passw|credential|^auth\b|^config\b|^id_|\.(env|key|pem|p12|pfx)$/i;
/** In a subfolder, a file such as `tokenizer.py` is a part of a program. */
const CODE_NAME = /^[^.].*\.(py|[cm]?js|rb|pm|h|so|jar|dll)$/;
/** .NET and pnpm keep programs in these, and reach them by neither a link nor an absolute path. */
const PROGRAM_STORES = [".store", ".tools"];
/** Each cover is a mount, so a subfolder with more secrets is covered whole. */
const MAX_SECRETS_IN_SUBFOLDER = 50;

interface Entry {
  path: string;
  stat: Stats | undefined;
  hasSecretName: boolean;
  hasSecretMode: boolean;
}

const isOwnersOnly = (stat: Stats | undefined): boolean => ((stat?.mode ?? 0) & 0o044) === 0;

async function entriesOf(folder: string, pace: Pace): Promise<Entry[]> {
  // Under a strict umask, everything is its owner's only.
  const doesModeTell = !isOwnersOnly(statOf(folder));
  const entries: Entry[] = [];
  for (const name of namesIn(folder)) {
    await pace();
    const path = join(folder, name);
    const stat = statOf(path);
    const hasSecretMode = doesModeTell && isOwnersOnly(stat);
    entries.push({ path, stat, hasSecretName: SECRET_NAME.test(name), hasSecretMode });
  }
  return entries;
}

/** The packages that the user has installed with pnpm, in any project. Its `links` holds the global programs. */
function pnpmStore(folder: string): string[] {
  if (basename(folder) !== "pnpm" && !holdsAny(folder, ["pnpm"])) return [];
  const subfolders = (it: string): string[] =>
    statOf(it)?.isDirectory() ? namesIn(it).map((name) => join(it, name)) : [];
  return subfolders(join(folder, "store"))
    .flatMap(subfolders)
    .filter((path) => basename(path) !== "links" && !statOf(path)?.isSymbolicLink());
}

/** Looks in these folders and in their subfolders. A folder that `isNeeded` by a program is never covered whole. */
export async function secretsBesidePrograms(
  folders: Iterable<string>,
  isNeeded: (folder: string) => boolean,
  pace: Pace,
): Promise<string[]> {
  const holdsPrograms = (folder: string): boolean =>
    PROGRAM_STORES.includes(basename(folder)) || holdsAny(folder, ["pyvenv.cfg"]) || isNeeded(folder);
  const isSecret = ({ path, stat, hasSecretName, hasSecretMode }: Entry): boolean =>
    (hasSecretName || hasSecretMode) &&
    (stat?.isDirectory() ? !holdsPrograms(path) : Boolean(stat?.isFile()) && !isProgram(stat));
  const secretsInSubfolder = async (folder: string): Promise<string[]> => {
    const entries = await entriesOf(folder, pace);
    const secrets = entries.filter(
      (it) => isSecret(it) && (it.hasSecretMode || !CODE_NAME.test(basename(it.path))),
    );
    return secrets.length > MAX_SECRETS_IN_SUBFOLDER && !holdsPrograms(folder)
      ? [folder]
      : secrets.map(({ path }) => path);
  };

  const found: string[] = [];
  for (const folder of folders) {
    found.push(...pnpmStore(folder));
    for (const entry of await entriesOf(folder, pace))
      if (isSecret(entry)) found.push(entry.path);
      // A package's name, such as `jsonwebtoken`, says nothing of what it holds.
      else if (entry.stat?.isDirectory() && basename(entry.path) !== "node_modules")
        found.push(...(await secretsInSubfolder(entry.path)));
  }
  return found;
}
