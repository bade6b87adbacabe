import { isWithin } from "../../files/tree/paths.ts";
import { allSettings } from "../../net/packages/user-settings.ts";
import { certificateContents, keyFiles } from "./certificates.ts";
import { type ContentsRequest, type ContentsSource, JAIL_HOME } from "./contents.ts";
import { routeTo } from "./machine-files.ts";
import { PrivateFolders } from "./private-folders.ts";
import { systemView } from "./system.ts";

const realPaths = (paths: string[]): string[] => [...new Set(paths.flatMap((it) => routeTo(it)?.real ?? []))];

/** The real paths of the files that Toolward reads settings or a private key from. No shown folder may give them away. */
export const settingsFiles = (): string[] =>
  realPaths([...allSettings().flatMap(({ read_files }) => read_files), ...keyFiles()]);

/** Leaves out an index that would bring much else with it, as `find-links = ~` would. */
function safeIndexes(indexes: string[], { workspace, settings }: ContentsRequest): string[] {
  if (indexes.length === 0) return [];
  const barred = ["/proc", "/sys", "/dev", JAIL_HOME, settings.home, ...(workspace ? [workspace] : [])];
  const folders = new PrivateFolders([...barred, ...settingsFiles()]);
  return indexes.filter((index) => !folders.isBroad(index) && !barred.some((it) => isWithin(it, index)));
}

/** The user's settings for package managers, less their credentials, and the certificates that the user trusts. */
export const packageSettings: ContentsSource = async (request) => {
  const managers = allSettings();
  const indexes = realPaths(managers.flatMap(({ local_paths }) => local_paths));
  const isInSystem = systemView();
  const certificates = await certificateContents(request);
  return {
    paths: [
      ...safeIndexes(indexes, request).flatMap((at) => (isInSystem(at) ? [] : { at })),
      ...(certificates.paths ?? []),
    ],
    env: Object.assign({}, ...managers.map(({ env }) => env), certificates.env),
    home_files: Object.assign({}, ...managers.flatMap((it) => [it.home_files, it.broken_files])),
  };
};
