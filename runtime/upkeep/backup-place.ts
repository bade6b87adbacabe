import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { RequestError } from "../base/errors.ts";

/** Follows the links in as much of an absolute path as exists. */
function realPlace(path: string): string {
  if (!existsSync(path)) return join(realPlace(dirname(path)), basename(path));
  if (!statSync(path).isDirectory())
    throw new RequestError("invalid_params", `${path} is a file. Name a new folder.`);
  return realpathSync(path);
}

/** Where a backup that is asked for at `path` goes, unless it would be lost there, or read by an agent. */
export function backupPlace(path: string, home: string, workspaces: string[]): string {
  const place = realPlace(path);
  const refuse = (why: string): RequestError => new RequestError("invalid_params", `${place} ${why}`);
  if (existsSync(place) && readdirSync(place).length > 0)
    throw refuse("is not empty. Name a new folder for each backup.");
  if (place === process.cwd())
    throw refuse("is the current folder, which a backup would replace. Name a new one.");
  if (isWithin(home, place))
    throw refuse("is inside the home, and would be lost with it. Name a folder elsewhere.");
  const workspace = workspaces.find((it) => isWithin(it, place));
  if (workspace === undefined) return place;
  throw refuse(
    `is inside the workspace ${workspace}, where an agent could read the operator's token. Name a folder elsewhere.`,
  );
}
