import { readFileSync } from "node:fs";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { pacer } from "../../base/pacer.ts";
import type { FileEntry, Listing } from "../../contract/tool-api.ts";
import { IgnoreRules } from "./ignore-rules.ts";
import { childOf, FileError, foldersAbove, nameOf, parentOf, type TreePath } from "./paths.ts";
import { entryOf } from "./read.ts";
import { resolveExisting } from "./resolve.ts";
import type { Tree } from "./tree.ts";

export interface ListQuery {
  path: string;
  recursive: boolean;
  include_ignored: boolean;
  offset: number;
  limit: number;
}

export async function listFiles(tree: Tree, query: ListQuery): Promise<Listing> {
  const { path, node } = resolveExisting(tree, query.path);
  if (node.type !== "directory")
    throw new FileError("ENOTDIR", `${JSON.stringify(query.path)} is not a folder`);
  const entries: FileEntry[] = [];
  const pace = pacer();
  let skipped = 0;
  for (const entry of walk(
    tree,
    path,
    query.include_ignored ? undefined : inheritedRules(tree, path),
    query.recursive,
  )) {
    if (entries.length === query.limit) return { entries, next_offset: query.offset + query.limit };
    if (skipped++ >= query.offset) entries.push(entry);
    await pace();
  }
  return { entries };
}

/** Without `inherited` rules, nothing is left out. */
function* walk(
  tree: Tree,
  folder: TreePath,
  inherited: IgnoreRules | undefined,
  recursive: boolean,
): Generator<FileEntry> {
  const rules = inherited && withIgnoreFile(tree, folder, inherited);
  for (const name of tree.names(folder).sort()) {
    const path = childOf(folder, name);
    const node = tree.node(path);
    if (!node) continue;
    const isFolder = node.type === "directory";
    const inside = rules && isFolder ? rulesInside(rules, path) : undefined;
    if (rules && (isFolder ? !inside : name === ".git" || rules.ignoresFile(path))) continue;
    yield entryOf(path, node);
    if (!recursive || !isFolder) continue;
    try {
      yield* walk(tree, path, inside, recursive);
    } catch (error) {
      // A folder that the user may not read is listed as empty.
      if ((error as NodeJS.ErrnoException).code !== "EACCES") throw error;
    }
  }
}

/** The rules that a folder has from those above it. A caller who names an ignored folder wants its files, so that one has none. */
export function inheritedRules(tree: Tree, folder: TreePath): IgnoreRules {
  let rules: IgnoreRules | undefined = new IgnoreRules();
  for (const next of folder === "" ? [] : [...foldersAbove(folder), folder])
    rules &&= rulesInside(withIgnoreFile(tree, parentOf(next), rules), next);
  return rules ?? new IgnoreRules();
}

/** Tells whether a listing of `top` would leave out a file that lies somewhere below it. */
export function ignoredBelow(tree: Tree, top: TreePath, inherited: IgnoreRules): (file: TreePath) => boolean {
  const known = new Map<TreePath, IgnoreRules | undefined>([[top, withIgnoreFile(tree, top, inherited)]]);
  function rulesOf(folder: TreePath): IgnoreRules | undefined {
    if (known.has(folder) || folder === "") return known.get(folder);
    const above = rulesOf(parentOf(folder));
    const inside = above && rulesInside(above, folder);
    known.set(folder, inside && withIgnoreFile(tree, folder, inside));
    return known.get(folder);
  }
  return (file) => rulesOf(parentOf(file))?.ignoresFile(file) ?? true;
}

const rulesInside = (rules: IgnoreRules, folder: TreePath): IgnoreRules | undefined =>
  nameOf(folder) === ".git" ? undefined : rules.inside(folder);

function withIgnoreFile(tree: Tree, folder: TreePath, above: IgnoreRules): IgnoreRules {
  const file = tree.node(childOf(folder, ".gitignore"));
  const isReadable = file?.type === "file" && file.size <= SANDBOX_LIMITS.file_read_bytes;
  return above.with(folder, isReadable ? readFileSync(file.source) : undefined);
}
