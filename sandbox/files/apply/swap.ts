// Changes one of the user's files only if it is still the one that was checked. A check and then a rename
// would lose a save that falls between the two, so the file is taken out first, and checked once it is ours.
import { isUtf8 } from "node:buffer";
import { linkSync, lstatSync, renameSync, unlinkSync } from "node:fs";
import { unlink } from "node:fs/promises";

/** Ends the name of a version of the user's that had to be set beside a still newer one. */
export const KEPT_SUFFIX = ".toolward-kept";
const NO_LINKS = ["EPERM", "ENOTSUP", "ENOSYS", "EMLINK"];

/** Changes when a file is written or replaced, and not when it is renamed. Undefined if nothing is there. */
export function identityOf(path: Buffer): string | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.mode}`;
}

export interface SwapPaths {
  target: Buffer;
  /** Where the target's old version lies for a moment. After a crash, what is there may be the user's newest. */
  aside: Buffer;
}

/** Resolves with false if the name is taken. */
export async function addFile(incoming: Buffer, target: Buffer): Promise<boolean> {
  return moveUnlessTaken(incoming, target);
}

/** Resolves with false, and leaves the user's file in place, if that is not the `expected` one. */
export async function removeFile(paths: SwapPaths, expected: string | undefined): Promise<boolean> {
  const { target, aside } = paths;
  if (identityOf(target) !== expected) return false;
  renameSync(target, aside);
  if (identityOf(aside) !== expected) return putBack(paths);
  await unlink(aside);
  return true;
}

/** Resolves as `removeFile` does. Readers find the old version or the new one, and never none. */
export async function replaceFile(
  incoming: Buffer,
  paths: SwapPaths,
  expected: string | undefined,
): Promise<boolean> {
  const { target, aside } = paths;
  const exchange = await loadExchange();
  if (identityOf(target) !== expected) return false;
  const ours = identityOf(incoming);
  renameSync(incoming, aside);
  if (!exchange(aside, target)) {
    // Without an exchange, the last look and the rename are two steps.
    if (identityOf(target) !== expected) return unlink(aside).then(() => false);
    renameSync(aside, target);
    return true;
  }
  const isReplaced = identityOf(aside) === expected;
  if (!isReplaced && !(exchange(aside, target) && identityOf(aside) === ours)) return putBack(paths);
  await unlink(aside);
  return isReplaced;
}

/** Gives the user back a version that was taken out: at its own name or, if that is taken, beside it. */
export function putBack({ target, aside }: SwapPaths): false {
  for (let name = target; !moveUnlessTaken(aside, name); )
    name = Buffer.concat([name, Buffer.from(KEPT_SUFFIX)]);
  return false;
}

/** A link, unlike a rename, refuses a name that is taken. */
function moveUnlessTaken(from: Buffer, to: Buffer): boolean {
  if (lstatSync(from).isFile()) {
    try {
      linkSync(from, to);
      unlinkSync(from);
      return true;
    } catch (error) {
      const { code = "" } = error as NodeJS.ErrnoException;
      if (code === "EEXIST") return false;
      if (!NO_LINKS.includes(code)) throw error;
    }
  }
  if (identityOf(to) !== undefined) return false;
  renameSync(from, to);
  return true;
}

/** Gives each of two paths what the other had, in one step. False if the file system cannot, or one is gone. */
type Exchange = (a: Buffer, b: Buffer) => boolean;

async function loadExchange(): Promise<Exchange> {
  const library = await import("fs-native-extensions").catch(() => undefined);
  return (a, b) => {
    // The library takes only names that are UTF-8.
    if (!library || !isUtf8(a) || !isUtf8(b)) return false;
    try {
      library.default.swapSync(`${a}`, `${b}`);
      return true;
    } catch {
      return false;
    }
  };
}
