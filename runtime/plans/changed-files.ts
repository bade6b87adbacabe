// A list of changes in brief: how many files they are, and the first few.
import { eachPaced, filteredPaced } from "../../sandbox/base/paced.ts";
import { type FileChange, isLeaf, isUnderGit } from "../../sandbox/files/changes/changes.ts";
import type { StagedTree } from "../../sandbox/files/changes/staged-tree.ts";
import { shown, type TreePath } from "../../sandbox/files/tree/paths.ts";
import { LIMITS } from "../base/limits.ts";
import type { ChangedFiles } from "../protocol/story.ts";
import { ignoredIn } from "./ignored.ts";

type Listed = ChangedFiles["listed"][number];

export const NO_FILES: ChangedFiles = { count: 0, listed: [] };

const depthOf = (path: string): number => path.split("/").length;

const topFirst = (a: { path: string }, b: { path: string }): number =>
  depthOf(a.path) - depthOf(b.path) || (a.path < b.path ? -1 : 1);

const kindOf = ({ from, to }: FileChange): Listed["change"] =>
  !isLeaf(from) ? "added" : isLeaf(to) ? "modified" : "deleted";

/** Files come first, and then the folders that stand for theirs, for which a quarter of the room is kept. */
function firstOf(entries: Listed[], most: number): Listed[] {
  const { files = [], folders = [] } = Object.groupBy(entries.toSorted(topFirst), (it) =>
    it.files ? "folders" : "files",
  );
  const room = most - Math.min(folders.length, Math.floor(most / 4));
  return [...files.slice(0, room), ...folders].slice(0, most);
}

/** If the user's ignore files cannot be read, nothing is folded. */
async function ignoredAmong(
  { blobs, workspace }: StagedTree,
  files: FileChange[],
): Promise<Map<TreePath, TreePath> | undefined> {
  // So few are all named, and a small write need not wait for git.
  if (files.length <= LIMITS.story_row_files) return undefined;
  return ignoredIn({ fileChanges: [], blobs, workspace }, files).catch(() => undefined);
}

/** An ignored folder is one entry, so that what was installed does not bury what was edited. */
export async function changedFilesOf(
  tree: StagedTree,
  changes: FileChange[],
  most: number,
): Promise<ChangedFiles> {
  const files = await filteredPaced(
    changes,
    ({ path, from, to }) => !isUnderGit(path) && (isLeaf(from) || isLeaf(to)),
  );
  const ignored = await ignoredAmong(tree, files);
  const folders = new Map<TreePath, Listed>();
  let first: Listed[] = [];
  await eachPaced(files, (file) => {
    const [folder = file.path, change] = [ignored?.get(file.path), kindOf(file)];
    if (folder !== file.path) {
      const sum = folders.get(folder) ?? { path: `${shown(folder)}/`, change, files: 0 };
      folders.set(folder, {
        ...sum,
        change: sum.change === change ? change : "modified",
        files: (sum.files ?? 0) + 1,
      });
    } else if (first.push({ path: shown(file.path), change }) >= 2 * most) first = firstOf(first, most);
  });
  return { count: files.length, listed: firstOf([...first, ...folders.values()], most) };
}

/** One list of changes after another. Files that either leaves out may be in both, so the count may be too low. */
export function joined(earlier: ChangedFiles, later: ChangedFiles, most: number): ChangedFiles {
  const entries = new Map(earlier.listed.map((it) => [it.path, it]));
  for (const entry of later.listed) {
    const before = entries.get(entry.path);
    const files = entry.files && Math.max(entry.files, before?.files ?? 0);
    const change =
      before?.change === "deleted" ? "modified" : before?.change === "added" ? "added" : entry.change;
    if (before?.change === "added" && entry.change === "deleted" && !files) entries.delete(entry.path);
    else entries.set(entry.path, { path: entry.path, change, files });
  }
  const named = entries.values().reduce((sum, { files = 1 }) => sum + files, 0);
  const isCut = [earlier, later].some((it) => it.is_at_least || it.count > it.listed.length);
  const count = isCut ? Math.max(named, earlier.count, later.count) : named;
  return { count, is_at_least: isCut || undefined, listed: firstOf([...entries.values()], most) };
}
