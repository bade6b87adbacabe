import { closeSync, constants, fstatSync, openSync, readlinkSync } from "node:fs";
import { resolve } from "node:path";
import { FileError } from "../tree/paths.ts";

/** Linux's flag for a handle that names a file without opening it. Node has no constant for it. */
export const O_PATH = 0o10000000;

/**
 * Opens the file at `path`, and returns a name that keeps meaning that very file.
 * Otherwise a jailed program that is still running could replace it with a link to
 * any file of the machine, between the daemon's check and its use.
 */
export function pin(path: Buffer): { path: Buffer | string } & Disposable {
  // Other systems have no jail to escape from, so the plain path will do.
  if (process.platform !== "linux") return { path, [Symbol.dispose]() {} };
  const descriptor = openSync(path, O_PATH | constants.O_NOFOLLOW);
  const pinned = { path: `/proc/self/fd/${descriptor}`, [Symbol.dispose]: () => closeSync(descriptor) };
  const stats = fstatSync(descriptor);
  const isThere = readlinkSync(pinned.path, "latin1") === resolve(path.toString("latin1"));
  if (isThere && (stats.isFile() || stats.isDirectory())) return pinned;
  closeSync(descriptor);
  throw new FileError("EAGAIN", "a file was replaced while it was being staged");
}

/** Whether an error says that a path no longer leads to the file or folder that was found there. */
export const isReplaced = (error: unknown): boolean =>
  ["ENOENT", "ENOTDIR", "EISDIR", "ELOOP", "EAGAIN"].includes((error as NodeJS.ErrnoException).code ?? "");

/** The path of `name` in a pinned folder. `name` has one character for each of its bytes. */
export const inFolder = (folder: Buffer | string, name: string): Buffer =>
  Buffer.concat([Buffer.from(folder), Buffer.from(`/${name}`, "latin1")]);
