import { lstatSync, readdirSync, rmdirSync, unlinkSync } from "node:fs";
import { bytesOf, CALL_BYTES, type DiskPath, type Effort, FREEING_SHARE } from "./effort.ts";

/** Removes what is at a path, if anything is, with all that it holds. No program may be changing it. */
export function removeTree(path: DiskPath, effort: Effort): void {
  const stats = lstatSync(bytesOf(path), { throwIfNoEntry: false });
  if (!stats?.isDirectory()) {
    unlinkFile(path, effort);
    return;
  }
  effort.expect(stats.size);
  for (const name of readdirSync(bytesOf(path), "latin1")) removeTree(`${path}/${name}`, effort);
  rmdirSync(bytesOf(path));
}

/** Removes a file or link, if one is there. It throws for a folder. */
export function unlinkFile(path: DiskPath, effort: Effort): void {
  const stats = lstatSync(bytesOf(path), { throwIfNoEntry: false });
  effort.expect(CALL_BYTES + FREEING_SHARE * (stats?.size ?? 0));
  if (stats) unlinkSync(bytesOf(path));
}
