// A daemon that was killed has left a scratch folder, and no record of its last scan. This works out what that scan
// would have to be for the next one to find just what programs have changed.
import { lstatSync } from "node:fs";
import { eachPaced } from "../../base/paced.ts";
import type { Baseline } from "../changes/baseline.ts";
import type { StagedTree } from "../changes/staged-tree.ts";
import { unlessDenied } from "../disk/owner-access.ts";
import { nodesOf } from "../tree/folder-cache.ts";
import { onDisk, parentOf, type TreePath } from "../tree/paths.ts";
import type { SourcelessNode, TreeNode } from "../tree/tree.ts";
import { FoundPaths } from "./found-paths.ts";

interface LeftFolder {
  scratch: string;
  found: FoundPaths;
  /** The paths that the folder would hold if no program had written in it. */
  expected: Iterable<TreePath>;
}

function isAlike(found: SourcelessNode, node: TreeNode): boolean {
  if (found.type !== "file" || node.type !== "file") return JSON.stringify(found) === JSON.stringify(node);
  return (
    found.size === node.size && found.mode === node.mode && Math.abs(found.mtime_ms - node.mtime_ms) < 0.01
  );
}

/** The programs were shown `tree`, with the user's files as of `view`. */
export async function scanBefore(
  { scratch, found, expected }: LeftFolder,
  tree: StagedTree,
  view: Baseline,
): Promise<FoundPaths> {
  const before = new FoundPaths();
  const nodeAt = nodesOf(tree);
  const isOlderThanView = (path: TreePath): boolean =>
    (unlessDenied(() => lstatSync(onDisk(scratch, path)).ctimeMs) ?? Infinity) < view.taken_ms;
  await eachPaced(expected, (path) => {
    const [now, node] = [found.get(path), unlessDenied(() => nodeAt(path))];
    if (!node) return;
    // Where the user has changed a path since, a copy differs without any program's doing.
    const isUsers = (): boolean => !tree.changes.get(path) && view.ofPresent(path) !== "same";
    if (!now) before.set(path, isUsers() ? undefined : { node, stamp: undefined });
    else if (isAlike(now.node, node) || (isUsers() && isOlderThanView(path))) before.set(path, now);
  });
  // A copy also holds what the user has since removed. What a program has moved is newer, or lies in a newer folder.
  await eachPaced(found, ([path, now]) => {
    if (now.node.type === "other" || tree.changes.get(path) || unlessDenied(() => nodeAt(path))) return;
    const parent = parentOf(path);
    const isInPlace = parent === "" || before.get(parent) !== undefined;
    if (isInPlace && isOlderThanView(path) && view.ofAbsent(path) !== "same") before.set(path, now);
  });
  return before;
}
