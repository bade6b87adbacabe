// Works out the edits that bring the user's newer versions of a stage's paths into it. A path may be a file on one
// side and a folder on the other, so the two kinds are merged apart, and only one of them may be left.
import { collectPaced, eachPaced } from "../../base/paced.ts";
import { pacer } from "../../base/pacer.ts";
import {
  type Edit,
  type Entry,
  type FileChange,
  isFolder,
  isSame,
  isUnderGit,
  type StagedChange,
} from "../changes/changes.ts";
import type { StageParts } from "../changes/draft-files.ts";
import { sortedByPath } from "../changes/file-changes.ts";
import { eachInBatches } from "../disk/disk.ts";
import { nodesOf } from "../tree/folder-cache.ts";
import { childOf, parentOf, type TreePath } from "../tree/paths.ts";
import type { Tree } from "../tree/tree.ts";
import { contentOf, FileMerger, leafOf, type MergedFile, mergedMode, type Obstacle } from "./file-merger.ts";

export interface StageMerge {
  edits: Edit[];
  /** The paths that cannot be merged, in order. If there are any, the edits are of no use. */
  obstacles: Map<Obstacle, TreePath[]>;
}

interface StagedPath {
  path: TreePath;
  staged: StagedChange;
  /** Set once it has been compared with the workspace. A path without it is left as it is. */
  found?: { user: Entry; file: MergedFile } | Obstacle;
}

/** What the merge leaves inside a folder: files or folders, or only staged removals. */
type Inside = "entries" | "removals";

/** Merges the `chosen` changes, with the folders around them. It stores new blobs, and changes nothing else. */
export async function mergeStage(stage: StageParts, chosen: FileChange[]): Promise<StageMerge> {
  const { changes } = stage.tree;
  const workspace = stage.ownerAccess.into(stage.tree.workspace);
  const all = await collectPaced(changes.snapshot(), ([path, staged]): StagedPath => ({ path, staged }));
  const innermostFirst = (await sortedByPath(all)).reverse();

  const merger = new FileMerger(stage);
  const nodeAt = nodesOf(workspace);
  const pace = pacer();
  await eachInBatches(await toBeMerged(innermostFirst, chosen), async (it) => {
    await pace();
    const node = nodeAt(it.path);
    if (node?.type === "other") {
      if (it.staged.entry) it.found = "special file";
      return;
    }
    const user = await merger.take(node, it.staged);
    const file = await merger.merge(it.path, it.staged, user);
    it.found = typeof file === "string" ? file : { user, file };
  });

  const edits: Edit[] = [];
  const obstacles = new Map<Obstacle, TreePath[]>();
  const refuse = (path: TreePath, why: Obstacle) =>
    obstacles.get(why)?.push(path) ?? obstacles.set(why, [path]);
  const insides = new Map<TreePath, Inside>();
  for (const { path, staged, found } of innermostFirst) {
    await pace();
    let change: StagedChange | undefined = staged;
    let { entry } = staged;
    if (typeof found === "string") refuse(path, found);
    else if (found) {
      const { user, file } = found;
      const inside = insides.get(path);
      const mayHoldMore = isFolder(user) && !isFolder(staged.entry);
      const isNeeded = inside === "entries" || (mayHoldMore && holdsUnstaged(workspace, stage, path));
      const folder = mergedFolder(staged, user, isNeeded);
      entry = folder ?? file.entry;
      if (folder && file.entry) refuse(path, "file against folder");
      else change = rebased(staged, user, { ...file, entry }, inside);
      if (change !== staged) edits.push([path, change]);
    }
    if (entry) insides.set(parentOf(path), "entries");
    else if (change && !insides.has(parentOf(path))) insides.set(parentOf(path), "removals");
  }
  for (const paths of obstacles.values()) paths.reverse();
  return { edits: edits.reverse(), obstacles };
}

/** The chosen paths, the folders around them, and the folders that are staged though nothing in them is changed. */
async function toBeMerged(innermostFirst: StagedPath[], chosen: FileChange[]): Promise<StagedPath[]> {
  const [taken, left] = [new Set<TreePath>(), new Set<TreePath>()];
  await eachPaced(chosen, ({ path }) => taken.add(path));
  return collectPaced(innermostFirst, (it) => {
    const { path, staged } = it;
    const isIdle = isSame(staged.base, staged.entry) && !left.has(path) && !isUnderGit(path);
    if (taken.has(path)) taken.add(parentOf(path));
    else if (!isIdle && !isUnderGit(path)) left.add(parentOf(path));
    return taken.has(path) || isIdle ? it : undefined;
  });
}

/** Whether the user has put something in a folder that the plan removes. A hidden file is not seen, and stays anyway. */
function holdsUnstaged(workspace: Tree, { tree }: StageParts, folder: TreePath): boolean {
  return workspace.names(folder).some((name) => {
    const path = childOf(folder, name);
    return !tree.changes.get(path) && workspace.node(path)?.type !== "other";
  });
}

/** A folder that one side has removed stays only if it `isNeeded` for what it holds. */
function mergedFolder({ base, entry, raced }: StagedChange, user: Entry, isNeeded: boolean): Entry {
  const [before, plans, users] = [base, entry, user].map((it) => (it?.type === "directory" ? it : undefined));
  if (plans && users) {
    // If both have made it, the user's mode stands.
    const mode = !before ? users.mode : mergedMode(before.mode, plans.mode, users.mode);
    return mode === plans.mode ? plans : { ...plans, mode };
  }
  return isNeeded || !before || raced ? (plans ?? users ?? null) : null;
}

/** The change from the user's version to the merged one. Gives `staged` itself if that is still right. */
function rebased(
  staged: StagedChange,
  user: Entry,
  { entry, got_markers = staged.got_markers, ...merged }: MergedFile,
  inside: Inside | undefined,
): StagedChange | undefined {
  const isAsPlanned = isSame(entry, staged.entry);
  if (isAsPlanned && isSame(user, staged.base) && !staged.raced) return staged;
  // A folder stays in the stage, since there may be changes inside it.
  if (isSame(entry, user)) return isFolder(entry) || inside ? { base: user, entry } : undefined;
  const hasNews = contentOf(leafOf(entry)) !== contentOf(leafOf(staged.entry));
  const unread = merged.unread ?? staged.unread ?? (hasNews ? "kept" : undefined);
  return { base: user, entry: isAsPlanned ? staged.entry : entry, unread, got_markers };
}
