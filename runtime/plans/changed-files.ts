// A list of changes in brief: how many files they are, and the first few.
import { eachPaced } from "../../sandbox/base/paced.ts";
import { type FileChange, isLeaf, isUnderGit } from "../../sandbox/files/changes/changes.ts";
import { shown } from "../../sandbox/files/tree/paths.ts";
import type { ChangedFiles } from "../protocol/story.ts";

type Listed = ChangedFiles["listed"][number];

export const NO_FILES: ChangedFiles = { count: 0, listed: [] };

const depthOf = (path: string): number => path.split("/").length;

/** Files near the top come first, so that package.json is named and not the thousands that were installed with it. */
const topFirst = (a: { path: string }, b: { path: string }): number =>
  depthOf(a.path) - depthOf(b.path) || (a.path < b.path ? -1 : 1);

export async function changedFilesOf(changes: FileChange[], most: number): Promise<ChangedFiles> {
  let count = 0;
  let first: FileChange[] = [];
  const cut = (): FileChange[] => first.sort(topFirst).slice(0, most);
  await eachPaced(changes, (change) => {
    if (isUnderGit(change.path) || !(isLeaf(change.from) || isLeaf(change.to))) return;
    count++;
    if (first.push(change) >= 2 * most) first = cut();
  });
  const listed = cut().map(
    ({ path, from, to }): Listed => ({
      path: shown(path),
      change: !isLeaf(from) ? "added" : isLeaf(to) ? "modified" : "deleted",
    }),
  );
  return { count, listed };
}

/** One list of changes after another. Files that either leaves out may be in both, so the count may be too low. */
export function joined(earlier: ChangedFiles, later: ChangedFiles, most: number): ChangedFiles {
  const changes = new Map(earlier.listed.map(({ path, change }) => [path, change]));
  for (const { path, change } of later.listed) {
    const before = changes.get(path);
    if (before === "added" && change === "deleted") changes.delete(path);
    else changes.set(path, before === "deleted" ? "modified" : before === "added" ? before : change);
  }
  const listed = [...changes].map(([path, change]) => ({ path, change })).sort(topFirst);
  const isCut = [earlier, later].some((it) => it.is_at_least || it.count > it.listed.length);
  const count = isCut ? Math.max(listed.length, earlier.count, later.count) : listed.length;
  return { count, is_at_least: isCut || undefined, listed: listed.slice(0, most) };
}
