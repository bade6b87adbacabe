import { join } from "node:path";
import { pacer } from "../../sandbox/base/pacer.ts";
import type { TreePath } from "../../sandbox/files/tree/paths.ts";
import type { CheckedObjects } from "./checked-objects.ts";
import { inputOf } from "./git.ts";

const MESSAGE = "Restore the files that were hidden from the agent";
const DELETIONS = [
  "diff-tree",
  "--stdin",
  "--no-commit-id",
  "--no-renames",
  "--diff-filter=D",
  "-c",
  "-r",
  "-z",
];

/**
 * To git, a file that the plan cannot see may look deleted. If its commits have deleted any, this gives a commit on
 * top of `tip` that restores them, and otherwise `tip`. `isUnseen` takes paths from the repository's top.
 */
export async function withUnseenFiles(
  checked: CheckedObjects,
  tip: string,
  isUnseen: (path: TreePath) => boolean,
): Promise<string> {
  const fields = await checked.git.fields(DELETIONS, await checked.walk([tip], ["--date-order"]));
  const deleted = new Map<TreePath, string>();
  const pace = pacer();
  for (let index = 0; index < fields.length; index += 2) {
    const [change = "", path = ""] = fields.slice(index, index + 2);
    // A merge has a mode and an id for each parent. The first of each is taken.
    const [, mode, id] = /^:+(\d+) (?:\d{6} )+(\w+)/.exec(change) ?? [];
    if (!deleted.has(path) && isUnseen(path)) deleted.set(path, `${mode} ${id}\t${path}`);
    await pace();
  }
  if (deleted.size === 0) return tip;
  const git = checked.git.with({ GIT_INDEX_FILE: join(checked.folder, "restoring-index") });
  for (const path of await git.fields(["ls-tree", "-r", "-z", "--name-only", tip])) deleted.delete(path);
  if (deleted.size === 0) return tip;
  await git.run(["read-tree", tip]);
  await git.run(["update-index", "-z", "--index-info"], await inputOf([...deleted.values()], "\0"));
  return checked.commit(await git.text(["write-tree"]), tip, MESSAGE);
}
