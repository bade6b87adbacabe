// Sums up the changes in ignored folders, so that they do not bury the others.

import { eachPaced, filteredPaced, groupedPaced } from "../../../sandbox/base/paced.ts";
import { pacer } from "../../../sandbox/base/pacer.ts";
import { isWithin, shown, type TreePath } from "../../../sandbox/files/tree/paths.ts";
import { LIMITS } from "../../base/limits.ts";
import type { Fold } from "../../protocol/diffs.ts";
import { isFileRow, kindOf, needsCare, type Row } from "./rows.ts";

export interface AskedPaths {
  /** The files and folders that were asked for. */
  paths: TreePath[];
  /** Whether one of these that is ignored is opened, or is a fold itself. */
  opens: boolean;
}

export interface Folded {
  /** The rows that are in no fold. */
  rows: Row[];
  folds: Fold[];
  /** Whether an ignored folder was opened. */
  hasOpened: boolean;
}

/** `ignored` is what `ignoredIn` gives. */
export async function fold(
  rows: Row[],
  ignored: Map<TreePath, TreePath>,
  selection: AskedPaths,
): Promise<Folded> {
  const innermostFirst = selection.paths.toSorted((a, b) => b.length - a.length);
  const askedAs = (path: TreePath): TreePath => innermostFirst.find((it) => isWithin(it, path)) ?? "";
  const groups = await groupedPaced(rows, (row) => {
    const outermost = ignored.get(row.path);
    if (outermost === undefined || needsCare(row) || isChangedEnvFile(row)) return undefined;
    const asked = askedAs(row.path);
    const folder = asked.length > outermost.length ? asked : outermost;
    return folder === row.path ? undefined : folder;
  });

  const pace = pacer();
  const hidden = new Set<Row>();
  const folds: Fold[] = [];
  const add = async (folder: TreePath, inside: Row[]): Promise<void> => {
    if (inside.length > 0) folds.push(await summaryOf(folder, inside));
    await eachPaced(inside, (row) => hidden.add(row));
    await pace();
  };
  let hasOpened = false;
  for (const [folder, inside] of groups) {
    const isOpened = selection.opens && selection.paths.includes(folder);
    hasOpened ||= isOpened;
    if (!isOpened) await add(folder, await withoutRareChanges(inside));
    else if (inside.length > LIMITS.diff_opened_files)
      for (const [subfolder, below] of await groupedPaced(inside, ({ path }) => subfolderOf(folder, path)))
        await add(subfolder, below);
  }
  return { rows: await filteredPaced(rows, (row) => !hidden.has(row)), folds, hasOpened };
}

/** Such a file holds secrets and settings, so no number of changes around it may hide it. */
const isChangedEnvFile = (row: Row): boolean =>
  kindOf(row) === "modified" && /\/\.env(\.[^/]*)?$/.test(row.path);

function subfolderOf(folder: TreePath, path: TreePath): TreePath | undefined {
  const end = path.indexOf("/", folder.length + 1);
  return end === -1 ? undefined : path.slice(0, end);
}

/** Why a row is of more concern than a new file is: it changes what the user has, or would stop an apply. */
function concernOf(row: Row): "modified" | "deleted" | "conflicts" | undefined {
  if (row.conflict) return "conflicts";
  const kind = kindOf(row);
  return kind === "added" || !isFileRow(row) ? undefined : kind;
}

/** A few changes to the user's own files are shown one by one. Many are a build or an update, and are counted. */
async function withoutRareChanges(rows: Row[]): Promise<Row[]> {
  const groups = [...(await groupedPaced(rows, concernOf)).values()];
  const rare = new Set(groups.filter(({ length }) => length <= LIMITS.diff_unfolded_files).flat());
  return filteredPaced(rows, (row) => !rare.has(row));
}

async function summaryOf(folder: TreePath, rows: Row[]): Promise<Fold> {
  const summary: Fold = { path: shown(folder), files: rows.length, bytes: 0 };
  await eachPaced(rows, (row) => {
    const version = row.to ?? row.from;
    if (version?.type === "file") summary.bytes += version.size;
    const kind = isFileRow(row) ? kindOf(row) : "added";
    if (kind !== "added") summary[kind] = (summary[kind] ?? 0) + 1;
    if (!isFileRow(row)) summary.folders = (summary.folders ?? 0) + 1;
    if (row.conflict) summary.conflicts = (summary.conflicts ?? 0) + 1;
  });
  return summary;
}
