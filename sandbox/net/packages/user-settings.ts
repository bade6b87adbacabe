// The user's settings for all package managers. They come from the daemon's variables and from the user's and the
// system's files, and never from a workspace, which an agent or a cloned repository controls.
import { readCargo } from "./cargo.ts";
import { readGo } from "./go.ts";
import { PACKAGE_LISTS, type PackageList } from "./lists.ts";
import { ManagerSettings } from "./manager-settings.ts";
import { readNpm } from "./npm.ts";
import { readPip } from "./pip.ts";
import { readUv } from "./uv.ts";

const FRESH_MS = 2000;

const READERS = { "@npm": [readNpm], "@pip": [readPip, readUv], "@cargo": [readCargo], "@go": [readGo] };
const LISTS_WITH_NETRC: PackageList[] = ["@pip", "@go"];

const cache = new Map<PackageList, { settings: ManagerSettings; read_at: number }>();

export function settingsOf(list: PackageList): ManagerSettings {
  const cached = cache.get(list);
  if (cached && performance.now() - cached.read_at < FRESH_MS) return cached.settings;
  const settings = new ManagerSettings(LISTS_WITH_NETRC.includes(list));
  for (const read of READERS[list]) {
    try {
      read(settings);
    } catch {
      // Settings that make no sense cost that manager the rest of its settings, and never stop a jail.
    }
  }
  cache.set(list, { settings, read_at: performance.now() });
  return settings;
}

export const allSettings = (): ManagerSettings[] => PACKAGE_LISTS.map(settingsOf);
