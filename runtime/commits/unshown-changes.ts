// A diff shows a plan's files. This finds what the tips of its branches hold besides.
import { collectPaced, eachPaced } from "../../sandbox/base/paced.ts";
import { isLeaf } from "../../sandbox/files/changes/changes.ts";
import { listed, type TreePath } from "../../sandbox/files/tree/paths.ts";
import { quote } from "../base/errors.ts";
import type { PlanBranch } from "../plans/plan-commits.ts";
import type { RepositoryView } from "./repository-view.ts";
import type { Files } from "./working-files.ts";

/** A warning for each such branch. `current` is the tip that the plan's files go on from, and so may be ahead of. */
export async function warnOfUnshown(
  view: RepositoryView,
  branches: PlanBranch[],
  current: string | undefined,
): Promise<string[]> {
  const warnings: string[] = [];
  for (const { name, tip } of branches) {
    const paths = await unshownIn(view, tip, tip === current);
    if (paths.length > 0)
      warnings.push(
        `The branch ${quote(name)} holds changes that the diff does not show, in: ${listed(paths)}`,
      );
  }
  return warnings;
}

/** The files that `tip` has from the plan, and in which the plan went on from a version that the user had not committed. */
export async function userEditsIn(view: RepositoryView, tip: string): Promise<TreePath[]> {
  const before: Files = new Map();
  await eachPaced(await view.changedBy(tip), (path) => {
    const { from, to } = view.changes.get(path) ?? {};
    if (from && to && isLeaf(from) && isLeaf(to) && !(from.type === "file" && from.uncopied))
      before.set(path, view.parts.tree.blobs.nodeOf(from));
  });
  if (before.size === 0) return [];
  const { head, bases } = await view.forkOf(tip);
  const seen = await view.working.treeWith(head, before);
  let edited: Files | Set<TreePath> = before;
  for (const commit of new Set([head, ...bases])) {
    const differing = new Set<TreePath>();
    await eachPaced(await view.differences(commit, seen), (path) => edited.has(path) && differing.add(path));
    edited = differing;
  }
  return [...edited.keys()];
}

async function unshownIn(view: RepositoryView, tip: string, isCurrent: boolean): Promise<TreePath[]> {
  const { changes, working } = view;
  const paths = await collectPaced(await view.changedBy(tip), (path) =>
    isCurrent && changes.has(path) ? undefined : path,
  );
  // A commit of the user's own edits is no surprise, but one of a file that the user keeps out of git is.
  const ignored = await view.ignoredByUser(
    await collectPaced(paths, (path) => (changes.has(path) ? undefined : path)),
  );
  // An unseen file is never compared, or the warning would tell whether the agent has guessed its contents.
  const same: Files = new Map();
  await eachPaced(paths, (path) => {
    if (!view.isUnseen(path) && !ignored.has(path)) same.set(path, view.planNode(path));
  });
  if (same.size === 0) return paths;
  // If a file cannot be read, none is known to be the same.
  const shown = await working.treeWith(tip, same).catch(() => undefined);
  if (!shown) return paths;
  await eachPaced(await view.differences(tip, shown), (path) => same.delete(path));
  return collectPaced(paths, (path) => (same.has(path) ? undefined : path));
}
