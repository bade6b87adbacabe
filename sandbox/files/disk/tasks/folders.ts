import { mkdirSync, rmdirSync } from "node:fs";
import { bytesOf, CALL_BYTES, type DiskPath, type Effort } from "./effort.ts";

/** A folder takes a block of the disk, so making or removing one costs more than most calls. */
const FOLDER_BYTES = 8 * CALL_BYTES;

/** In the given order. */
export function makeFolders({ folders, mode }: { folders: DiskPath[]; mode: number }, effort: Effort): void {
  effort.expect(folders.length * FOLDER_BYTES);
  for (const folder of folders) mkdirSync(bytesOf(folder), mode);
}

/** In the given order. Each must be empty by then. */
export function removeFolders(folders: DiskPath[], effort: Effort): void {
  effort.expect(folders.length * FOLDER_BYTES);
  for (const folder of folders) rmdirSync(bytesOf(folder));
}
