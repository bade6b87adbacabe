// Works out the file changes that an apply or an undo makes.
import { collectPaced, eachPaced, sortedPaced } from "../../base/paced.ts";
import { foldersAbove, parentOf, type TreePath } from "../tree/paths.ts";
import { byPath, type ChangeSet, type FileChange, isSame, isUnderGit } from "./changes.ts";

/** The gap between the new times of two files. Node sets times to the microsecond, and may round by one. */
const TICK_MS = 0.004;

export const sortedByPath = <Item extends { path: TreePath }>(items: Item[]): Promise<Item[]> =>
  sortedPaced(items, byPath);

/** Every path that differs from its base, sorted by path. */
export async function fileChangesOf(staged: ChangeSet): Promise<FileChange[]> {
  const changes = await collectPaced(staged.snapshot(), ([path, change]): FileChange | undefined => {
    const { base: from, entry: to, raced, unread, got_markers } = change;
    if (isSame(from, to)) return undefined;
    const [changed_by_user, keeps_unread] = [
      unread === "at risk" || undefined,
      unread === "kept" || undefined,
    ];
    return { path, from, to, raced, changed_by_user, keeps_unread, got_markers };
  });
  return sortedByPath(changes);
}

/** What an apply would do. Nothing under `.git` is touched, so a folder that holds a repository stays. */
export async function changesToApply(staged: ChangeSet): Promise<FileChange[]> {
  const changes = await fileChangesOf(staged);
  const staying = new Set<TreePath>();
  await eachPaced(changes, ({ path, from }) => {
    if (from && isUnderGit(path) && !isUnderGit(parentOf(path)))
      for (const folder of foldersAbove(path)) staying.add(folder);
  });
  return collectPaced(changes, (change) =>
    isUnderGit(change.path) || (change.to === null && staying.has(change.path)) ? undefined : change,
  );
}

export const reversed = (changes: FileChange[]): FileChange[] =>
  changes.map(({ path, from, to }) => ({ path, from: to, to: from }));

/**
 * Dates the new files now, keeping their order in time.
 * Build tools would miss a file older than their last build.
 */
export async function withFreshTimes(changes: FileChange[]): Promise<FileChange[]> {
  const times = new Set<number>();
  await eachPaced(changes, ({ to }) => to?.type === "file" && times.add(to.mtime_ms));
  const now = Date.now();
  const dates = new Map<number, number>();
  await eachPaced(await sortedPaced([...times], (a, b) => b - a), (time) =>
    dates.set(time, now - dates.size * TICK_MS),
  );
  return collectPaced(changes, (change) => {
    const { to } = change;
    return to?.type === "file"
      ? { ...change, to: { ...to, mtime_ms: dates.get(to.mtime_ms) ?? now } }
      : change;
  });
}
