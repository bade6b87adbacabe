import type { TreePath } from "../tree/paths.ts";
import { type Baseline, isSurveyed } from "./baseline.ts";
import { type FileVersion, isSeenVersion, type SeenFiles } from "./seen-files.ts";

/** What a plan knows of the workspace's past. */
export interface PlanHistory {
  seen: SeenFiles;
  /** The workspace when the plan began. */
  planStart: Baseline;
  /** For a plan that follows others: the workspace when the first of them began. */
  workStart: Baseline | undefined;
}

/** Whether `version`, which is at `path` now, may hold a change of the user's that the agent has not read. */
export function mayHoldUnreadChange(history: PlanHistory, path: TreePath, version: FileVersion): boolean {
  const { seen, planStart, workStart } = history;
  const inPlan = seen.inPlan(path);
  if (inPlan !== undefined) return !isSeenVersion(inPlan, version);
  // A match proves nothing of this plan: the plan that read the file may have been another agent's, open beside it.
  const earlier = seen.inEarlierPlans(path);
  if (earlier !== undefined && !isSeenVersion(earlier, version)) return true;
  // For a missing file, "unsure" is ignored:
  // it would mark every new file in a folder that the user has worked in.
  if (version === null) return planStart.ofAbsent(path) === "changed";
  if (planStart.ofPresent(path) !== "same") return true;
  // The earlier plans' own applies changed times too. The files that they applied have a record, up to a limit
  // that a package install exceeds, so `node_modules` is left out. So are folders, which have no record.
  const mayTellByTime = earlier === undefined && version.type === "file" && isSurveyed(path);
  return mayTellByTime && workStart?.isNewer(path) === true;
}
