// Replaces or removes one of the user's files only if it is still the version that
// was checked. Checking and then renaming would lose a save that falls between the
// two. So the file is first moved aside, and is checked there.
import { isUtf8 } from "node:buffer";
import { linkSync, lstatSync, mkdirSync, renameSync, rmdirSync, unlinkSync } from "node:fs";
import { bytesOf, type DiskPath, type Effort, FREEING_SHARE } from "./effort.ts";

/** Added to the name of a user's file that cannot be put back, because a newer save has taken its name. */
const KEPT_SUFFIX = ".toolward-kept";
const NO_LINKS = ["EPERM", "ENOTSUP", "ENOSYS", "EMLINK"];
const TAKEN = ["EEXIST", "ENOTEMPTY", "ENOTDIR"];

/**
 * A string that changes when the file is written or replaced, but not when it is renamed.
 * Undefined if there is no file.
 */
export function identityOf(path: Buffer): string | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.mode}`;
}

interface SwapPaths {
  target: Buffer;
  /** Where the target is moved to be checked. After a crash, a file here may be the user's newest version. */
  aside: Buffer;
}

export interface Swap extends Record<keyof SwapPaths | "incoming", DiskPath> {
  /** The identity that the target had when it was checked. */
  expected: string | undefined;
}

function pathsOf({ target, aside }: Swap, effort: Effort): SwapPaths {
  effort.expect(FREEING_SHARE * (lstatSync(bytesOf(target), { throwIfNoEntry: false })?.size ?? 0));
  return { target: bytesOf(target), aside: bytesOf(aside) };
}

/** Moves the folder `incoming` to `target`. False if that name is taken. */
export function addFolder(swap: Swap): boolean {
  const [incoming, target] = [bytesOf(swap.incoming), bytesOf(swap.target)];
  let isClaimed = false;
  try {
    // A rename would replace an empty folder of the user's. This claims the name, or fails.
    mkdirSync(target, 0o700);
    isClaimed = true;
    renameSync(incoming, target);
    return true;
  } catch (error) {
    if (TAKEN.includes((error as NodeJS.ErrnoException).code ?? "")) return false;
    if (isClaimed) rmdirSync(target);
    throw error;
  }
}

/** Moves `incoming` to `target`. False if that name is taken. */
export function addFile({ incoming, target }: Swap): boolean {
  return moveUnlessTaken(bytesOf(incoming), bytesOf(target));
}

/** Gives false, and leaves the file in place, if its identity is not the `expected` one. */
export function removeFile(swap: Swap, effort: Effort): boolean {
  const paths = pathsOf(swap, effort);
  const { target, aside } = paths;
  if (identityOf(target) !== swap.expected) return false;
  renameSync(target, aside);
  if (identityOf(aside) !== swap.expected) return putBack(paths);
  unlinkSync(aside);
  return true;
}

/**
 * Resolves with false if the target's identity is not the `expected` one.
 * Readers never find the file missing.
 */
export async function replaceFile(swap: Swap, effort: Effort): Promise<boolean> {
  const paths = pathsOf(swap, effort);
  const { target, aside } = paths;
  const { expected } = swap;
  const incoming = bytesOf(swap.incoming);
  const exchange = await loadExchange();
  if (identityOf(target) !== expected) return false;
  const ours = identityOf(incoming);
  renameSync(incoming, aside);
  if (!exchange(aside, target)) {
    // The file system has no atomic exchange, so a save between this check and the rename would be lost.
    const isUnchanged = identityOf(target) === expected;
    if (isUnchanged) renameSync(aside, target);
    else unlinkSync(aside);
    return isUnchanged;
  }
  const isReplaced = identityOf(aside) === expected;
  if (!isReplaced && !(exchange(aside, target) && identityOf(aside) === ours)) return putBack(paths);
  unlinkSync(aside);
  return isReplaced;
}

/** Restores a file that was moved aside: under its own name or, if that is taken, with `KEPT_SUFFIX`. */
export function putBack({ target, aside }: SwapPaths): false {
  for (let name = target; !moveUnlessTaken(aside, name); )
    name = Buffer.concat([name, Buffer.from(KEPT_SUFFIX)]);
  return false;
}

/** Uses a hard link where it can, because a link fails on a name that is taken, and a rename overwrites it. */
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

/** Swaps two paths atomically. False if the file system cannot, or if one of them is gone. */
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
