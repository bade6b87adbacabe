// After an install is applied, the user's own tools write caches in it, or replace it. That must not keep the plan's
// other changes from being undone.
import { eachPaced, filteredPaced } from "../../sandbox/base/paced.ts";
import { type FileChange, isFolder } from "../../sandbox/files/changes/changes.ts";
import { nodesOf } from "../../sandbox/files/tree/folder-cache.ts";
import { parentOf, type TreePath } from "../../sandbox/files/tree/paths.ts";
import { ignoredIn } from "./ignored.ts";
import type { PlanChanges } from "./plan-changes.ts";

export interface SparedUndo {
  steps: FileChange[];
  /** The ignored folders in which something of the user's stays. */
  left_in: TreePath[];
}

/**
 * Takes out of an undo the `conflicts` that are additions in ignored folders, and the removal of the folders around
 * those that stay. `applied.fileChanges` are the steps of the apply.
 */
export async function spareUsedFolders(applied: PlanChanges, conflicts: TreePath[]): Promise<SparedUndo> {
  const { fileChanges, workspace } = applied;
  if (!workspace || conflicts.length === 0) return { steps: fileChanges, left_in: [] };
  const ignored = await ignoredIn(applied);
  const byPath = new Map<TreePath, FileChange>();
  await eachPaced(fileChanges, (step) => byPath.set(step.path, step));

  const nodeAt = nodesOf(workspace);
  const [spared, left_in] = [new Set<TreePath>(), new Set<TreePath>()];
  await eachPaced(conflicts, (path) => {
    // Where no step is, the user has added something to a folder that would go.
    const step = byPath.get(path) ?? byPath.get(parentOf(path));
    const folder = step && ignored.get(step.path);
    if (step?.from !== null || folder === undefined || (folder === step.path && !isFolder(step.to))) return;
    spared.add(path);
    if (!nodeAt(path)) return;
    left_in.add(folder);
    for (let above = parentOf(path); byPath.get(above)?.from === null; above = parentOf(above))
      spared.add(above);
  });
  const steps = await filteredPaced(fileChanges, ({ path }) => !spared.has(path));
  return { steps, left_in: [...left_in] };
}
