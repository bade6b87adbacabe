// Waits for the daemon to change a folder, so that a kill or an edit can fall into the middle of its work.
import { existsSync, watch } from "node:fs";
import { join } from "node:path";

/** The folders that exist now. The trailing slash leaves out a path that is currently a file. */
export const foldersOnDisk = ({ workspace, folders }) =>
  [...new Set(folders)].map((folder) => `${join(workspace, folder)}/`).filter(existsSync);

/**
 * Resolves at the `nth` change to a name for which `counts` is true. Never resolves once `signal` is aborted.
 */
export function changeIn(folders, counts, nth, { signal }) {
  let seen = 0;
  return new Promise((resolve) => {
    for (const folder of folders)
      watch(folder, { signal }, (_, name) => counts(name) && ++seen === nth && resolve());
  });
}
