// Works out the file changes that an apply or an undo makes.
import { foldersAbove, parentOf } from "../tree/paths.ts";
import { type ChangeSet, type FileChange, isUnderGit } from "./changes.ts";

/** The gap between the new times of two files. Node sets times to the microsecond, and may round by one. */
const TICK_MS = 0.004;

/** What an apply would do. Nothing under `.git` is touched, so a folder that holds a repository stays. */
export async function changesToApply(staged: ChangeSet): Promise<FileChange[]> {
  const changes = staged.fileChanges();
  const repositories = changes.filter(
    ({ path, from }) => from && isUnderGit(path) && !isUnderGit(parentOf(path)),
  );
  const staying = new Set(repositories.flatMap(({ path }) => foldersAbove(path)));
  return changes.filter(({ path, to }) => !isUnderGit(path) && !(to === null && staying.has(path)));
}

export const reversed = (changes: FileChange[]): FileChange[] =>
  changes.map(({ path, from, to }) => ({ path, from: to, to: from }));

/**
 * Dates the new files now, keeping their order in time.
 * Build tools would miss a file older than their last build.
 */
export function withFreshTimes(changes: FileChange[]): FileChange[] {
  const times = new Set(changes.flatMap(({ to }) => (to?.type === "file" ? [to.mtime_ms] : [])));
  const now = Date.now();
  const dates = new Map([...times].sort((a, b) => b - a).map((time, age) => [time, now - age * TICK_MS]));
  return changes.map(({ to, ...change }) => ({
    ...change,
    to: to?.type === "file" ? { ...to, mtime_ms: dates.get(to.mtime_ms) ?? now } : to,
  }));
}
