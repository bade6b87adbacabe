import { sep } from "node:path";
import { CodedError } from "../../base/coded-error.ts";
import { SANDBOX_LIMITS } from "../../base/limits.ts";

/**
 * A path inside a workspace, with `/` between names and "" for the root. Each character is one byte
 * of the name on disk, so that names which are not UTF-8 survive; `shown` gives the text for people.
 */
export type TreePath = string;

export const fromText = (text: string): TreePath => Buffer.from(text).toString("latin1");
export const shown = (path: TreePath): string => Buffer.from(path, "latin1").toString() || ".";
export const childOf = (folder: TreePath, name: string): TreePath =>
  folder === "" ? name : `${folder}/${name}`;
export const parentOf = (path: TreePath): TreePath => path.slice(0, Math.max(0, path.lastIndexOf("/")));
export const nameOf = (path: TreePath): string => path.slice(path.lastIndexOf("/") + 1);

/** The folders that hold a path, outermost first, without the root. */
export function foldersAbove(path: TreePath): TreePath[] {
  const folders: TreePath[] = [];
  for (let end = path.indexOf("/"); end !== -1; end = path.indexOf("/", end + 1))
    folders.push(path.slice(0, end));
  return folders;
}

/** Matching a path against rules takes longer with each of its folders, so no rule is tried on one this deep. */
export function isTooDeepToMatch(path: string): boolean {
  const deepest = SANDBOX_LIMITS.matched_path_depth;
  return path.length > 2 * deepest && path.split("/", deepest + 1).length > deepest;
}

/** Where `path` lies on disk, under the folder `root`. */
export const onDisk = (root: string, path: TreePath): Buffer =>
  Buffer.from(`${fromText(root)}/${path}`, "latin1");

/** Whether `path` is `folder` or lies in it: `/app-secrets` is not in `/app`. Both must be resolved. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || folder === "" || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

const NAMED_PATHS = 20;

/** Lists the first few paths for a message, and counts the rest. */
export function listed(paths: TreePath[]): string {
  const named = paths.slice(0, NAMED_PATHS).map(shown).join(", ");
  return paths.length > NAMED_PATHS ? `${named} and ${paths.length - NAMED_PATHS} more` : named;
}

/** An error that a tool may see. Its message names no path outside the workspace. */
export class FileError extends CodedError {}
