// A client's logins and conversations last in a folder for each workspace, so no other project can plant anything there.
import { lstatSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../base/ids.ts";

export const clientHomesIn = (home: string): string => join(home, "clients");

/**
 * Makes the client's folder for a workspace, and returns its path. Jailed programs own what is in it, so no link
 * there is followed.
 * @param files what it starts with, by name
 * @param mountPoints the names at which a jail shows files of Toolward's
 */
export function prepareClientHome(
  { home, workspace, client }: { home: string; workspace: string; client: string },
  files: Record<string, string>,
  mountPoints: string[],
): string {
  const folder = join(clientHomesIn(home), sha256(workspace).slice(0, 16), client);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const entryAt = (name: string) => lstatSync(join(folder, name), { throwIfNoEntry: false });
  for (const name of mountPoints)
    if (entryAt(name)?.isFile() === false) rmSync(join(folder, name), { recursive: true });
  for (const name of [...Object.keys(files), ...mountPoints])
    if (!entryAt(name)) writeFileSync(join(folder, name), files[name] ?? "", { flag: "wx", mode: 0o600 });
  return folder;
}
