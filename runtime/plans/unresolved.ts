import { contentsOf } from "../../sandbox/files/changes/contents.ts";
import type { TreePath } from "../../sandbox/files/tree/paths.ts";
import type { PlanChanges } from "./plan-changes.ts";

/** The files in which a merge has left conflict markers that are still there. They block an apply. */
export async function unresolvedIn(changes: PlanChanges): Promise<TreePath[]> {
  const unresolved: TreePath[] = [];
  for (const { path, to, got_markers } of changes.fileChanges) {
    const bytes = got_markers && to?.type === "file" ? await contentsOf(path, to, changes) : undefined;
    if (bytes && /^(<{7}|>{7}) /m.test(bytes.toString("latin1"))) unresolved.push(path);
  }
  return unresolved;
}
