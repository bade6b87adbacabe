// A client's logins and conversations last in a folder for each workspace, so no other project can plant anything there.
import { randomUUID } from "node:crypto";
import { chmodSync, lstatSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { removeFolder } from "../../sandbox/files/disk/disk.ts";
import { sha256 } from "../base/ids.ts";
import type { ClientSettings } from "./client.ts";

/** Makes the client's folder for a workspace, and returns its path. Jailed programs own what is in it, so no link there is followed. */
export function prepareClientHome(
  { home, workspace, client }: { home: string; workspace: string; client: string },
  { home_files = {}, home_links = {} }: ClientSettings,
): string {
  const folder = join(home, "clients", sha256(workspace).slice(0, 16), client);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // The last run may have changed it.
  chmodSync(folder, 0o700);
  const entryAt = (name: string) => lstatSync(join(folder, name), { throwIfNoEntry: false });
  for (const [name, text] of Object.entries(home_files))
    if (!entryAt(name)) writeFileSync(join(folder, name), text, { flag: "wx", mode: 0o600 });
  for (const [name, target] of Object.entries(home_links)) {
    // A rename follows no link, and leaves no moment in which a run that is starting finds nothing.
    const fresh = join(folder, randomUUID());
    if (entryAt(name)?.isDirectory()) {
      renameSync(join(folder, name), `${fresh}.old`);
      removeFolder(`${fresh}.old`).catch(() => {});
    }
    symlinkSync(target, fresh);
    renameSync(fresh, join(folder, name));
  }
  return folder;
}
