import { collectPaced } from "../../sandbox/base/paced.ts";
import { contentsOf } from "../../sandbox/files/changes/contents.ts";
import { hasMarkers } from "../../sandbox/files/merge/markers.ts";
import type { TreePath } from "../../sandbox/files/tree/paths.ts";
import { LIMITS } from "../base/limits.ts";
import type { PlanChanges } from "./plan-changes.ts";

/** A merged file holds at most both versions, and markers. One that is far larger has been replaced since. */
const LARGEST_BYTES = 8 * LIMITS.merge_file_bytes;

/** The files in which a merge has left conflict markers that are still there. They block an apply. */
export async function unresolvedIn(changes: PlanChanges): Promise<TreePath[]> {
  const unresolved: TreePath[] = [];
  for (const { path, to } of await collectPaced(changes.fileChanges, (it) => it.got_markers && it)) {
    const bytes = to?.type === "file" && to.size <= LARGEST_BYTES && (await contentsOf(path, to, changes));
    if (bytes && hasMarkers(path, bytes)) unresolved.push(path);
  }
  return unresolved;
}
