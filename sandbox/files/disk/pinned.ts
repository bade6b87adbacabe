import { closeSync, constants, fstatSync, openSync, readlinkSync } from "node:fs";
import { normalize } from "node:path";
import { FileError } from "../tree/paths.ts";

/** Linux's flag for a handle that names a file without opening it. Node has no constant for it. */
const O_PATH = 0o10000000;

/**
 * Opens the file at `path`, and returns a name that keeps meaning that very file.
 * Otherwise a jailed server that is still running could replace it with a link to
 * any file of the machine, between the daemon's check and its use.
 */
export function pin(path: Buffer): { path: Buffer | string } & Disposable {
  // Other systems have no jail to escape from, so the plain path will do.
  if (process.platform !== "linux") return { path, [Symbol.dispose]() {} };
  const descriptor = openSync(path, O_PATH | constants.O_NOFOLLOW);
  const pinned = { path: `/proc/self/fd/${descriptor}`, [Symbol.dispose]: () => closeSync(descriptor) };
  const stats = fstatSync(descriptor);
  const isThere = readlinkSync(pinned.path, "latin1") === normalize(path.toString("latin1"));
  if (isThere && (stats.isFile() || stats.isDirectory())) return pinned;
  closeSync(descriptor);
  throw new FileError("EAGAIN", "a file was replaced while it was being staged");
}
