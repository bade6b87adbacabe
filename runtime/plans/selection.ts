// Narrows a plan's changes to those that a caller has chosen, with whatever else they cannot be applied without.
import { posix } from "node:path";
import { eachPaced } from "../../sandbox/base/paced.ts";
import { pacer } from "../../sandbox/base/pacer.ts";
import { type FileChange, isFolder } from "../../sandbox/files/changes/changes.ts";
import { fromText, isWithin, listed, parentOf, type TreePath } from "../../sandbox/files/tree/paths.ts";
import { quote, RequestError } from "../base/errors.ts";
import { renamesIn } from "./diff.ts";
import { ignoredIn } from "./ignored.ts";
import type { PlanChanges } from "./plan-changes.ts";

export interface Selection {
  /** Files or folders, relative to the workspace or absolute. */
  paths?: string[] | undefined;
  /** Leaves out what the workspace's ignore files name, unless `paths` names just that. */
  skip_ignored?: boolean | undefined;
}

/**
 * Gives `changes` itself if nothing is left out. Chosen paths are only files, so the plan's branches are then left
 * out too. Throws for a path that the plan has not changed.
 */
export async function selectChanges(
  changes: PlanChanges,
  { paths, skip_ignored }: Selection,
): Promise<PlanChanges> {
  if (!paths && !skip_ignored) return changes;
  const { fileChanges: all, workspace } = changes;
  const named = new Set(paths?.map((path) => treePathOf(path, workspace?.root ?? "/")) ?? [""]);
  const ignored = skip_ignored ? await ignoredIn(changes) : new Map<TreePath, TreePath>();
  const namedAbove = nearestAmong(named);
  const unchanged = new Set(paths ? named : []);
  const chosen = new Set<TreePath>();
  const pace = pacer();
  for (const { path } of all) {
    const nearest = namedAbove(path);
    for (let it = nearest; it !== undefined && unchanged.delete(it); ) it = namedAbove(parentOf(it));
    const ignoredAs = ignored.get(path);
    if (nearest !== undefined && (ignoredAs === undefined || isWithin(ignoredAs, nearest))) chosen.add(path);
    await pace();
  }
  if (unchanged.size > 0)
    throw new RequestError(
      "not_found",
      `The plan has no change at ${listed([...unchanged])}. Name files or folders of its diff.`,
    );

  // Half of a rename would lose the file, or double it.
  await eachPaced(paths ? await renamesIn(changes) : [], (halves) => {
    if (halves.some((path) => chosen.has(path)))
      for (const path of halves) if (!ignored.has(path)) chosen.add(path);
  });
  const fileChanges = await madeCoherent(all, chosen);
  if (fileChanges.length === all.length) return changes;
  return { ...changes, fileChanges, branches: paths ? [] : changes.branches };
}

function treePathOf(given: string, root: string): TreePath {
  const path = posix.resolve(root, given);
  if (!isWithin(root, path))
    throw new RequestError("invalid_params", `${quote(given)} is outside the workspace, ${root}.`);
  return fromText(posix.relative(root, path));
}

/** Gives a function that finds the nearest of `paths` at or above a path. It looks at each folder only once. */
function nearestAmong(paths: Set<TreePath>): (path: TreePath) => TreePath | undefined {
  const known = new Map<TreePath, TreePath | undefined>([["", paths.has("") ? "" : undefined]]);
  return (path) => {
    if (paths.has(path)) return path;
    const passed: TreePath[] = [];
    let folder = parentOf(path);
    for (; !known.has(folder) && !paths.has(folder); folder = parentOf(folder)) passed.push(folder);
    const nearest = paths.has(folder) ? folder : known.get(folder);
    for (const it of passed) known.set(it, nearest);
    return nearest;
  };
}

const removesFolder = ({ from, to }: FileChange): boolean => isFolder(from) && !isFolder(to);

/** The chosen changes, and the changes of folders that go with them. `all` has each folder before what it holds. */
async function madeCoherent(all: FileChange[], chosen: Set<TreePath>): Promise<FileChange[]> {
  const pace = pacer();
  // A file can take a folder's place only if all that the folder holds goes.
  const replaced = new Set<TreePath>();
  for (const change of all) {
    const { path, to } = change;
    if (replaced.has(parentOf(path))) chosen.add(path);
    if (removesFolder(change) && chosen.has(path) && (to || replaced.has(parentOf(path)))) replaced.add(path);
    await pace();
  }
  const [holdChosen, holdOthers] = [new Set<TreePath>(), new Set<TreePath>()];
  const coherent: FileChange[] = [];
  for (const change of all.toReversed()) {
    const { path, from, to } = change;
    const isNeeded = holdChosen.has(path) && !isFolder(from);
    const isTaken =
      removesFolder(change) && !to
        ? !holdOthers.has(path) && (chosen.has(path) || holdChosen.has(path))
        : chosen.has(path) || isNeeded;
    if (isTaken) coherent.push(change);
    (isTaken ? holdChosen : holdOthers).add(parentOf(path));
    await pace();
  }
  return coherent.reverse();
}
