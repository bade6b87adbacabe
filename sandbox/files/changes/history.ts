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
  const lastSeen = inPlan === undefined ? seen.inEarlierPlans(path) : inPlan;
  if (lastSeen !== undefined) return !isSeenVersion(lastSeen, version);
  // For a missing file, "unsure" is ignored:
  // it would mark every new file in a folder that the user has worked in.
  if (version === null) return planStart.ofAbsent(path) === "changed";
  if (planStart.ofPresent(path) !== "same") return true;
  // The earlier plans' own applies changed times too, so only a file's own time counts. The files that they
  // applied are among the seen ones, except for the many that an install adds.
  return version.type === "file" && isSurveyed(path) && workStart?.isNewer(path) === true;
}
