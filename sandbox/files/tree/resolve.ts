import { realpathSync } from "node:fs";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { hiddenError } from "./hidden.ts";
import { foldCase } from "./letter-case.ts";
import { nearestPathHint } from "./nearest-name.ts";
import { childOf, FileError, fromText, parentOf, type TreePath } from "./paths.ts";
import type { Tree, TreeNode } from "./tree.ts";

export interface Resolved {
  path: TreePath;
  /** Undefined when nothing is there yet. */
  node: TreeNode | undefined;
}

/**
 * Resolves the links, `.` and `..` in a tool's path, one name at a time as the kernel would. It never looks
 * outside the workspace, and throws as soon as the path would leave it or reach a hidden name.
 */
export function resolvePath(tree: Tree, given: string, lastLink: "follow" | "keep" = "follow"): Resolved {
  const quoted = JSON.stringify(given);
  const outside = (): FileError => new FileError("EACCES", `${quoted} is outside the workspace`);
  if (given.includes("\0")) throw new FileError("EINVAL", `${quoted} contains a NUL character`);

  let path: TreePath = "";
  let node = tree.node(path);
  let hops = 0;
  const pending: string[] = [];
  const enter = (target: string): void => {
    const isAbsolute = target.startsWith("/");
    const names = isAbsolute ? namesInWorkspace(tree, target) : target.split("/");
    if (!names) throw outside();
    if (isAbsolute) path = "";
    node = tree.node(path);
    pending.push(...names.reverse());
  };

  if (!node) throw new FileError("ENOENT", "the workspace no longer exists");
  enter(fromText(given));
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (node && node.type !== "directory")
      throw new FileError("ENOTDIR", `part of ${quoted} is not a folder`);
    if (name === "" || name === ".") continue;
    if (name === "..") {
      if (path === "") throw outside();
      if (!node) throw new FileError("ENOENT", `${quoted} does not exist`);
      path = parentOf(path);
      node = tree.node(path);
      continue;
    }
    const child = childOf(path, node ? spellingIn(tree, path, name) : name);
    if (tree.hidden.isInHome(child)) throw outside();
    const found: TreeNode | undefined = node && tree.node(child);
    // A name that shows nothing may be a hidden folder or, at the end of the path, a hidden file.
    if (!found && (tree.hidden.has(child, true) || (pending.length === 0 && tree.hidden.has(child, false))))
      throw hiddenError(given);
    if (found?.type === "symlink" && (pending.length > 0 || lastLink === "follow")) {
      if (++hops > SANDBOX_LIMITS.symlink_hops) throw new FileError("ELOOP", `${quoted} is a loop of links`);
      enter(found.target);
    } else {
      path = child;
      node = found;
    }
  }
  return { path, node };
}

/** The names that follow the workspace in an absolute path. It may spell the workspace as the user did, through a link. */
function namesInWorkspace({ root, rootAsNamed }: Tree, absolute: string): string[] | undefined {
  const named = rootAsNamed && namesBelow(rootAsNamed, absolute);
  return named && leadsTo(rootAsNamed, root) ? named : namesBelow(root, absolute);
}

function namesBelow(folder: string, absolute: string): string[] | undefined {
  const names = absolute.split("/");
  for (const expected of fromText(folder).split("/").filter(Boolean)) {
    while (names[0] === "" || names[0] === ".") names.shift();
    if (names.shift() !== expected) return undefined;
  }
  return names;
}

/** The user may since have pointed the link elsewhere. */
function leadsTo(link: string, root: string): boolean {
  try {
    return realpathSync.native(link) === root;
  } catch {
    return false;
  }
}

/** The spelling that `name` has in the folder, which can differ where the file system ignores case. */
function spellingIn(tree: Tree, folder: TreePath, name: string): string {
  if (tree.node(childOf(folder, name)) || !tree.ignoresCase) return name;
  const folded = foldCase(name);
  return tree.names(folder).find((other) => foldCase(other) === folded) ?? name;
}

export function resolveExisting(
  tree: Tree,
  given: string,
  lastLink?: "follow" | "keep",
): Resolved & { node: TreeNode } {
  const { path, node } = resolvePath(tree, given, lastLink);
  if (!node)
    throw new FileError("ENOENT", `${JSON.stringify(given)} does not exist${nearestPathHint(tree, path)}`);
  return { path, node };
}
