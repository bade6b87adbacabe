// The `ctx.fs` operations that change a draft.
import { basename } from "node:path";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { collectPaced } from "../../base/paced.ts";
import { foldCase } from "../tree/letter-case.ts";
import { childOf, FileError, fromText, isWithin, nameOf, parentOf, type TreePath } from "../tree/paths.ts";
import { type Resolved, resolveExisting, resolvePath } from "../tree/resolve.ts";
import { type Tree, walkTree } from "../tree/tree.ts";
import { isFolder } from "./changes.ts";
import { type DesiredEntry, NEW_FILE_MODE, NEW_FOLDER } from "./desired.ts";
import type { Draft } from "./draft.ts";

const refuse = (code: string, given: string, why: string): FileError =>
  new FileError(code, `${JSON.stringify(given)} ${why}`);

export async function writeFile(draft: Draft, given: string, bytes: Buffer): Promise<void> {
  const { path, node } = resolvePath(draft.tree, given);
  if (isFolder(node) || given.endsWith("/")) throw refuse("EISDIR", given, "is a folder");
  if (node && node.type !== "file") throw refuse("EINVAL", given, "is not a regular file");
  if (bytes.length > SANDBOX_LIMITS.file_write_bytes) {
    throw refuse(
      "EFBIG",
      given,
      `would have ${bytes.length} bytes; one write takes ${SANDBOX_LIMITS.file_write_bytes}`,
    );
  }
  const hash = await draft.files.keepBytes(bytes);
  await draft.put([
    [
      path,
      { type: "file", mode: node?.mode ?? NEW_FILE_MODE, size: bytes.length, mtime_ms: Date.now(), hash },
    ],
  ]);
}

export async function makeFolder(draft: Draft, given: string): Promise<void> {
  const { path, node } = resolvePath(draft.tree, given);
  if (node && !isFolder(node)) throw refuse("EEXIST", given, "exists, and is not a folder");
  if (!node) await draft.put([[path, NEW_FOLDER]]);
}

/** A link is removed itself, and not what it points to. */
export async function remove(draft: Draft, given: string, recursive: boolean): Promise<void> {
  const { path, node } = resolveExisting(draft.tree, given, "keep");
  if (path === "") throw refuse("EINVAL", given, "is the workspace itself");
  if (node.type === "other") throw refuse("EINVAL", given, "is not a file, folder or link");
  if (isFolder(node) && !recursive && draft.tree.names(path).length > 0) {
    throw refuse("ENOTEMPTY", given, "is a folder that is not empty; set recursive to remove all of it");
  }
  await draft.put([[path, null]]);
}

export async function move(
  draft: Draft,
  givenFrom: string,
  givenTo: string,
  overwrite: boolean,
): Promise<void> {
  const { tree } = draft;
  const from = resolveExisting(tree, givenFrom, "keep");
  const to = destinationOf(tree, from.path, givenTo);
  if (from.node.type === "other") throw refuse("EINVAL", givenFrom, "is not a file, folder or link");
  if (isWithin(from.path, to.path)) throw refuse("EINVAL", givenFrom, "cannot be moved onto or into itself");
  if (isFolder(to.node)) throw refuse("EISDIR", givenTo, "is a folder; give the whole new path");
  if (to.node && !overwrite) throw refuse("EEXIST", givenTo, "exists; set overwrite to replace it");
  const inside = isFolder(from.node) ? walkTree(draft.wholeTree, from.path) : [];
  const moved = await collectPaced(
    inside,
    ([path, node]): DesiredEntry => [to.path + path.slice(from.path.length), node],
  );
  await draft.put([[from.path, null], [to.path, from.node], ...moved]);
}

/**
 * Resolves a move's destination.
 * Where case is ignored, moving a file to a new spelling of its name renames it.
 */
function destinationOf(tree: Tree, from: TreePath, given: string): Resolved {
  const found = resolvePath(tree, given, "keep");
  const [name, ownName] = [fromText(basename(given)), nameOf(from)];
  const isRespelt = found.path === from && name !== ownName && foldCase(name) === foldCase(ownName);
  return isRespelt ? { path: childOf(parentOf(from), name), node: undefined } : found;
}
