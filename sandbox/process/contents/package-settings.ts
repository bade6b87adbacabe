import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { isWithin } from "../../files/tree/paths.ts";
import { allSettings } from "../../net/packages/user-settings.ts";
import { certificateContents, keyFiles } from "./certificates.ts";
import { type ContentsRequest, type ContentsSource, JAIL_HOME, type ShownPath } from "./contents.ts";
import { SYSTEM } from "./system.ts";

const NEVER_SHOWN = ["/proc", "/sys", "/dev", JAIL_HOME];

function realPaths(paths: string[]): string[] {
  const real = paths.flatMap((path) => {
    try {
      return realpathSync(path);
    } catch {
      return [];
    }
  });
  return [...new Set(real)];
}

const isInSystem = (path: string): boolean =>
  SYSTEM.some((folder) => isWithin(folder, path)) && !isWithin(homedir(), path);

/** Leaves out an index that would bring much else with it, as `find-links = ~` would. */
function shownIndexes(
  indexes: string[],
  secrets: string[],
  { workspace, settings }: ContentsRequest,
): ShownPath[] {
  const mayNotHold = [
    ...NEVER_SHOWN,
    "/etc",
    ...realPaths([homedir()]),
    ...secrets,
    ...(workspace ? [workspace] : []),
  ];
  const mayNotLieIn = [...NEVER_SHOWN, settings.home, ...(workspace ? [workspace] : [])];
  return [...new Set(indexes)]
    .filter((index) => !isInSystem(index) && realPaths([index])[0] === index)
    .filter((index) => !mayNotHold.some((path) => isWithin(index, path)))
    .filter((index) => !mayNotLieIn.some((folder) => isWithin(folder, index)))
    .map((at) => ({ at }));
}

/** Puts an empty file over each of these that the system's folders would show, such as /usr/local/etc/npmrc. */
function coversOf(secrets: string[], folder: string): ShownPath[] {
  const shown = secrets.filter(isInSystem);
  if (shown.length === 0) return [];
  const source = join(folder, "empty");
  mkdirSync(folder, { recursive: true });
  writeFileSync(source, "");
  return shown.map((at) => ({ at, source }));
}

/** The user's settings for package managers, less their credentials, and the certificates that the user trusts. */
export const packageSettings: ContentsSource = async (request) => {
  const managers = allSettings();
  const secrets = realPaths([...managers.flatMap(({ read_files }) => read_files), ...keyFiles()]);
  const indexes = managers.flatMap(({ local_paths }) => local_paths);
  const certificates = await certificateContents(request);
  return {
    paths: [
      ...shownIndexes(indexes, secrets, request),
      ...coversOf(secrets, request.folder),
      ...(certificates.paths ?? []),
    ],
    env: Object.assign({}, ...managers.map(({ env }) => env), certificates.env),
    home_files: Object.assign({}, ...managers.flatMap((it) => [it.home_files, it.broken_files])),
  };
};
