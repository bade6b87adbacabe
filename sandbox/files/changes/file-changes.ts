// The steps of an apply or an undo.
import { foldersAbove, parentOf } from "../tree/paths.ts";
import { type ChangeSet, isUnderGit, type Step } from "./changes.ts";

/** Node sets times to the microsecond, and may round by one. */
const TICK_MS = 0.004;

/** What an apply would do. Nothing under `.git` is touched, so a folder that holds a repository stays. */
export function stepsToApply(changes: ChangeSet): Step[] {
  const steps = changes.steps();
  const repositories = steps.filter(
    ({ path, from }) => from && isUnderGit(path) && !isUnderGit(parentOf(path)),
  );
  const staying = new Set(repositories.flatMap(({ path }) => foldersAbove(path)));
  return steps.filter(({ path, to }) => !isUnderGit(path) && !(to === null && staying.has(path)));
}

export const reversed = (steps: Step[]): Step[] =>
  steps.map(({ path, from, to }) => ({ path, from: to, to: from }));

/** Build tools miss a change that is older than their last build. The files keep their order in time. */
export function datedNow(steps: Step[]): Step[] {
  const times = new Set(steps.flatMap(({ to }) => (to?.type === "file" ? [to.mtime_ms] : [])));
  const now = Date.now();
  const dates = new Map([...times].sort((a, b) => b - a).map((time, age) => [time, now - age * TICK_MS]));
  return steps.map(({ to, ...step }) => ({
    ...step,
    to: to?.type === "file" ? { ...to, mtime_ms: dates.get(to.mtime_ms) ?? now } : to,
  }));
}
