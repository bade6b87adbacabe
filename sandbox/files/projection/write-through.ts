// Changes files that running programs use, so that they and their watchers notice. A program may swap any folder
// for a link meanwhile, so each path is followed one open folder at a time, and no link is ever followed.
import {
  chmodSync,
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  rmdirSync,
  statSync,
  symlinkSync,
  unlinkSync,
} from "node:fs";
import { pacer } from "../../base/pacer.ts";
import { copyTo, OWNER_ALL } from "../changes/rewrite.ts";
import { inFolder, isReplaced, O_PATH } from "../disk/pinned.ts";
import { nameOf, parentOf, type TreePath } from "../tree/paths.ts";
import type { FileNode, TreeNode } from "../tree/tree.ts";

const { O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_WRONLY } = constants;
const IS_LINUX = process.platform === "linux";

/** Opens a path until `opened` is disposed of, and returns a name that keeps meaning what was opened. */
function open(opened: DisposableStack, path: Buffer, flags: number): { name: Buffer; descriptor: number } {
  const descriptor = opened.adopt(openSync(path, flags | O_NOFOLLOW | O_NONBLOCK, 0o600), closeSync);
  // Other systems have no jail to escape from, so the plain path will do.
  return { name: IS_LINUX ? Buffer.from(`/proc/self/fd/${descriptor}`) : path, descriptor };
}

/** Also makes a read-only folder writable for that time. */
function openFolder(opened: DisposableStack, path: Buffer): Buffer {
  const { name } = open(opened, path, O_DIRECTORY | (IS_LINUX ? O_PATH : 0));
  const { mode, uid } = statSync(name);
  if ((mode & OWNER_ALL) !== OWNER_ALL && uid === process.getuid?.()) {
    chmodSync(name, mode | OWNER_ALL);
    opened.defer(() => chmodSync(name, mode));
  }
  return name;
}

/** Puts `node` at a path below `root`, or removes what is there. Returns whether it made a folder. */
export async function writeThrough(
  root: string,
  path: TreePath,
  node: TreeNode | undefined,
): Promise<boolean> {
  using opened = new DisposableStack();
  let folder = openFolder(opened, Buffer.from(root));
  for (const name of parentOf(path).split("/").filter(Boolean)) {
    const next = inFolder(folder, name);
    if (!lstatSync(next, { throwIfNoEntry: false })?.isDirectory()) {
      if (!node) return false;
      await remove(next);
      mkdirSync(next);
    }
    folder = openFolder(opened, next);
  }

  const target = inFolder(folder, nameOf(path));
  if (node?.type === "file" && (await overwrite(target, node))) return false;
  const isFolderKept =
    node?.type === "directory" && lstatSync(target, { throwIfNoEntry: false })?.isDirectory();
  if (!isFolderKept) await remove(target);
  if (node?.type === "symlink") symlinkSync(Buffer.from(node.target, "latin1"), target);
  if (node?.type === "file") await copyTo(open(opened, target, O_WRONLY | O_CREAT | O_EXCL).name, node, "w");
  if (node?.type !== "directory") return false;
  if (!isFolderKept) mkdirSync(target, OWNER_ALL);
  const { name } = open(opened, target, O_DIRECTORY | (IS_LINUX ? O_PATH : 0));
  if ((statSync(name).mode & 0o777) !== node.mode) chmodSync(name, node.mode);
  return !isFolderKept;
}

/** Writes in the file itself where it can, since a watcher of that one file would not notice a new one. */
async function overwrite(target: Buffer, node: FileNode): Promise<boolean> {
  using opened = new DisposableStack();
  let file: ReturnType<typeof open>;
  try {
    file = open(opened, target, O_WRONLY);
  } catch {
    // It is missing, read-only, running, or no file.
    return false;
  }
  const stats = fstatSync(file.descriptor);
  if (!stats.isFile() || stats.nlink > 1) return false;
  await copyTo(file.name, node, "w");
  return true;
}

async function remove(target: Buffer, pace = pacer()): Promise<void> {
  try {
    if (!lstatSync(target).isDirectory()) return unlinkSync(target);
    {
      using opened = new DisposableStack();
      const folder = openFolder(opened, target);
      for (const name of readdirSync(folder, "latin1")) {
        await remove(inFolder(folder, name), pace);
        await pace();
      }
    }
    rmdirSync(target);
  } catch (error) {
    if (!isReplaced(error)) throw error;
  }
}
