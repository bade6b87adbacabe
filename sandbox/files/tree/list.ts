import { readFileSync } from "node:fs";
import ignore, { type Ignore } from "ignore";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { pacer } from "../../base/pacer.ts";
import type { FileEntry, Listing } from "../../contract/tool-api.ts";
import { childOf, FileError, nameOf, parentOf, shown, type TreePath } from "./paths.ts";
import { entryOf } from "./read.ts";
import { resolveExisting } from "./resolve.ts";
import { withMatchTimeout } from "./timed-match.ts";
import type { Tree, TreeNode } from "./tree.ts";

export interface ListQuery {
  path: string;
  recursive: boolean;
  include_ignored: boolean;
  offset: number;
  limit: number;
}

/** The `.gitignore` files that apply to a folder, nearest first. */
type IgnoreFiles = { folder: TreePath; test: Ignore["test"] }[];

/**
 * Finds a rule with three runs of stars.
 * Only such a rule can be slow enough to be worth the cost of a timeout.
 */
const MANY_STARS = /\*[^*\n]+\*+[^*\n]+\*/;

export async function listFiles(tree: Tree, query: ListQuery): Promise<Listing> {
  const { path, node } = resolveExisting(tree, query.path);
  if (node.type !== "directory")
    throw new FileError("ENOTDIR", `${JSON.stringify(query.path)} is not a folder`);
  const entries: FileEntry[] = [];
  const pace = pacer();
  let skipped = 0;
  for (const entry of walk(tree, path, inheritedIgnoreFiles(tree, path), query)) {
    if (entries.length === query.limit) return { entries, next_offset: query.offset + query.limit };
    if (skipped++ >= query.offset) entries.push(entry);
    await pace();
  }
  return { entries };
}

function* walk(tree: Tree, folder: TreePath, above: IgnoreFiles, query: ListQuery): Generator<FileEntry> {
  const ignoreFiles = withIgnoreFile(tree, folder, above);
  for (const name of tree.names(folder).sort()) {
    const path = childOf(folder, name);
    const node = tree.node(path);
    if (!node || (!query.include_ignored && isIgnored(ignoreFiles, path, node.type))) continue;
    yield entryOf(path, node);
    if (!query.recursive || node.type !== "directory") continue;
    try {
      yield* walk(tree, path, ignoreFiles, query);
    } catch (error) {
      // A folder that the user may not read is listed as empty.
      if ((error as NodeJS.ErrnoException).code !== "EACCES") throw error;
    }
  }
}

/**
 * The `.gitignore` files above a folder.
 * None if the folder is itself ignored: a caller who names it wants its files.
 */
export function inheritedIgnoreFiles(tree: Tree, folder: TreePath): IgnoreFiles {
  const above = ignoreFilesAbove(tree, folder);
  return folder !== "" && isIgnored(above, folder, "directory") ? [] : above;
}

/** Tells whether a listing of `top` would leave out a file that lies somewhere below it. */
export function ignoredBelow(tree: Tree, top: TreePath, inherited: IgnoreFiles): (file: TreePath) => boolean {
  const known = new Map<TreePath, IgnoreFiles>([[top, withIgnoreFile(tree, top, inherited)]]);
  const filesOf = (folder: TreePath): IgnoreFiles => {
    const files =
      known.get(folder) ?? (folder === "" ? [] : withIgnoreFile(tree, folder, filesOf(parentOf(folder))));
    known.set(folder, files);
    return files;
  };
  return (file) => isIgnored(filesOf(parentOf(file)), file, "file");
}

function ignoreFilesAbove(tree: Tree, folder: TreePath): IgnoreFiles {
  if (folder === "") return [];
  return withIgnoreFile(tree, parentOf(folder), ignoreFilesAbove(tree, parentOf(folder)));
}

function withIgnoreFile(tree: Tree, folder: TreePath, above: IgnoreFiles): IgnoreFiles {
  const file = tree.node(childOf(folder, ".gitignore"));
  if (file?.type !== "file" || file.size > SANDBOX_LIMITS.file_read_bytes) return above;
  const text = new TextDecoder().decode(readFileSync(file.source));
  const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(text);
  const test = (path: string) => rules.test(path);
  const what = `a rule of ${shown(childOf(folder, ".gitignore"))}`;
  return [{ folder, test: MANY_STARS.test(text) ? withMatchTimeout(test, what) : test }, ...above];
}

function isIgnored(ignoreFiles: IgnoreFiles, path: TreePath, type: TreeNode["type"]): boolean {
  if (nameOf(path) === ".git") return true;
  for (const { folder, test } of ignoreFiles) {
    const inside = shown(folder === "" ? path : path.slice(folder.length + 1));
    const { ignored, unignored } = test(type === "directory" ? `${inside}/` : inside);
    if (ignored || unignored) return ignored;
  }
  return false;
}
