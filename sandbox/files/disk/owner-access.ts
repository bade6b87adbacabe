// Reads the user's files and folders whose modes deny even their
// owner, since a stage must copy and compare them.
import {
  chmodSync,
  constants,
  existsSync,
  lstatSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { foldersAbove, onDisk, parentOf } from "../tree/paths.ts";
import type { Tree } from "../tree/tree.ts";

export const OWNER_READ = 0o400;
const OWNER_LIST = 0o500;

/** Whether the mode of a file or folder keeps even its owner from reading it. */
export function isLocked(node: { type: string; mode?: number } | null | undefined): boolean {
  const needed = node?.type === "directory" ? OWNER_LIST : OWNER_READ;
  return node?.mode !== undefined && (node.mode & needed) !== needed;
}

/** The result of `look`, or undefined if it fails for lack of permission. */
export function unlessDenied<Result>(look: () => Result): Result | undefined {
  try {
    return look();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EACCES") throw error;
    return undefined;
  }
}

/** `path` is absolute, with one character for each of its bytes. */
type Unlocking = [path: string, lockedMode: number, unlockedMode: number];

const bytesOf = (path: string): Buffer => Buffer.from(path, "latin1");

/**
 * Unlocks a locked path for the length of one system call. Use it only on the user's workspace: in a folder
 * that a jail can write, a link could redirect it to any file.
 */
export class OwnerAccess {
  readonly #record: string;

  /** `record` is a file that lists the unlocked paths, so that they can be locked again after a crash. */
  constructor(record: string) {
    this.#record = record;
  }

  open(file: Buffer): number {
    const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
    return this.#whileUnlocked(file, () => openSync(file, flags));
  }

  /** Wraps a workspace so that its locked folders can be listed and entered. */
  into(workspace: Tree): Tree {
    const { root, hidden } = workspace;
    return {
      root,
      hidden,
      get ignoresCase() {
        return workspace.ignoresCase;
      },
      node: (path) => this.#whileUnlocked(onDisk(root, parentOf(path)), () => workspace.node(path)),
      names: (folder) => this.#whileUnlocked(onDisk(root, folder), () => workspace.names(folder)),
    };
  }

  /** Locks again what the record lists. A path whose mode the user has changed since is left as it is. */
  relock(): void {
    if (!existsSync(this.#record)) return;
    // A last line with no line end was cut off by a crash, before its path was unlocked.
    const outermostFirst = readFileSync(this.#record, "utf8").split("\n").slice(0, -1);
    for (const line of outermostFirst.reverse()) {
      const [path, lockedMode, unlockedMode] = JSON.parse(line) as Unlocking;
      try {
        if (lstatSync(bytesOf(path)).mode === unlockedMode) chmodSync(bytesOf(path), lockedMode);
      } catch {
        // It is gone, or lies in a folder that has already been locked again.
      }
    }
    rmSync(this.#record);
  }

  #whileUnlocked<Result>(target: Buffer, work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EACCES") throw error;
    }
    using _relock = { [Symbol.dispose]: () => this.relock() };
    const whole = target.toString("latin1");
    for (const path of [...foldersAbove(whole).slice(1), whole]) {
      const stats = lstatSync(bytesOf(path));
      const unlockedMode = stats.mode | (stats.isDirectory() ? OWNER_LIST : OWNER_READ);
      if (stats.isSymbolicLink() || stats.uid !== process.getuid?.() || unlockedMode === stats.mode) continue;
      const unlocking: Unlocking = [path, stats.mode, unlockedMode];
      writeFileSync(this.#record, `${JSON.stringify(unlocking)}\n`, { flag: "a", flush: true });
      chmodSync(bytesOf(path), unlockedMode);
    }
    return work();
  }
}
