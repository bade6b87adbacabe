import { closeSync, constants, fstatSync, openSync, readlinkSync } from "node:fs";
import { normalize } from "node:path";
import { FileError } from "../tree/paths.ts";

/** Linux's flag for a handle that names a file without opening it. Node has no constant for it. */
const O_PATH = 0o10000000;

/**
 * A name for the very file that is at a real path now. A server that is still running could swap a
 * name in its folder for a link to any file of the machine, between the daemon's look and its use.
 */
export function pin(path: Buffer): { path: Buffer | string } & Disposable {
  // Without Linux there is no jail to escape from.
  if (process.platform !== "linux") return { path, [Symbol.dispose]() {} };
  const descriptor = openSync(path, O_PATH | constants.O_NOFOLLOW);
  const pinned = { path: `/proc/self/fd/${descriptor}`, [Symbol.dispose]: () => closeSync(descriptor) };
  const stats = fstatSync(descriptor);
  const isThere = readlinkSync(pinned.path, "latin1") === normalize(path.toString("latin1"));
  if (isThere && (stats.isFile() || stats.isDirectory())) return pinned;
  closeSync(descriptor);
  throw new FileError("EAGAIN", "a file was replaced while it was being staged");
}
