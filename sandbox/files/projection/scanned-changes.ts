import { eachPaced } from "../../base/paced.ts";
import { pacer } from "../../base/pacer.ts";
import { isFolder } from "../changes/changes.ts";
import type { DesiredEntry } from "../changes/desired.ts";
import { unlessDenied } from "../disk/owner-access.ts";
import { nodesOf } from "../tree/folder-cache.ts";
import { childOf, onDisk, parentOf, type TreePath } from "../tree/paths.ts";
import type { Tree } from "../tree/tree.ts";
import type { FoundPaths } from "./found-paths.ts";

/**
 * What programs have changed between two scans of `root`, while they were shown `tree`. An overlay's whiteouts are among the
 * result. They are devices, which a draft takes as removals.
 */
export async function changesBetween(
  earlier: FoundPaths,
  now: FoundPaths,
  root: string,
  tree: Tree,
): Promise<DesiredEntry[]> {
  const changes: DesiredEntry[] = [];
  const replaced = new Set<TreePath>();
  const nodeAt = nodesOf(tree);
  const pace = pacer();
  for (const [folder, listing] of now.listings) {
    await pace();
    const before = earlier.listings.get(folder);
    if (listing !== before)
      await eachPaced(listing.paths, ([path, { node, stamp }]) => {
        if (stamp === undefined || stamp !== before?.paths.get(path)?.stamp)
          changes.push([path, node.type === "file" ? { ...node, source: onDisk(root, path) } : node]);
      });
    // A folder that was removed and made again hides all that the old one held, at any depth.
    const isReplaced =
      (listing.isOpaque && !before?.isOpaque) || (replaced.size > 0 && replaced.has(parentOf(folder)));
    if (!isReplaced || !isFolder(unlessDenied(() => nodeAt(folder)))) continue;
    replaced.add(folder);
    await eachPaced(unlessDenied(() => tree.names(folder)) ?? [], (name) => {
      if (!listing.paths.has(childOf(folder, name))) changes.push([childOf(folder, name), null]);
    });
  }
  for (const [folder, before] of earlier.listings) {
    await pace();
    const listing = now.listings.get(folder);
    if (listing !== before)
      await eachPaced(before.paths.keys(), (path) => listing?.paths.has(path) || changes.push([path, null]));
  }
  return changes;
}
