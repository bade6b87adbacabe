// The changes as people see them: one row for each file, link or empty folder.
import { collectPaced, eachPaced, groupedPaced } from "../../../sandbox/base/paced.ts";
import { byPath, type FileChange, isLeaf } from "../../../sandbox/files/changes/changes.ts";
import { parentOf, shown, type TreePath } from "../../../sandbox/files/tree/paths.ts";
import type { ListedFile } from "../../protocol/diffs.ts";

export interface Row extends FileChange {
  conflict?: true;
  unresolved?: true;
  too_large?: true;
  /** For a renamed file: the deletion of its old path. */
  source?: FileChange;
}

export interface Marks {
  conflicts?: TreePath[];
  unresolved?: TreePath[];
}

export const isFileRow = ({ from, to }: FileChange): boolean => isLeaf(from) || isLeaf(to);
export const needsCare = (row: Row): boolean => Boolean(row.changed_by_user ?? row.unresolved);

export function kindOf(row: FileChange): ListedFile["change"] {
  const [was, is] = isFileRow(row) ? [isLeaf(row.from), isLeaf(row.to)] : [row.from, row.to];
  return was ? (is ? "modified" : "deleted") : "added";
}

/** The size of the larger of a row's two versions, or 0 if their bytes are the same. */
export function comparedBytesOf({ source, from, to }: Row): number {
  const [before, after] = [source?.from ?? from, to].map((entry) =>
    entry?.type === "file" ? entry : undefined,
  );
  return before?.hash === after?.hash ? 0 : Math.max(before?.size ?? 0, after?.size ?? 0);
}

/** A value that each folder derives from its parent's. Each is worked out once, so that depth costs nothing. */
function inherited<Value>(
  ofRoot: Value,
  derive: (ofParent: Value, folder: TreePath) => Value,
): (folder: TreePath) => Value {
  const known = new Map<TreePath, Value>([["", ofRoot]]);
  const of = (folder: TreePath): Value => {
    const value = known.get(folder) ?? derive(of(parentOf(folder)), folder);
    known.set(folder, value);
    return value;
  };
  return of;
}

/** A new or removed folder is left out if a path inside it has a row, so its conflict marks those rows. */
export async function rowsOf(changes: FileChange[], marks: Marks = {}): Promise<Row[]> {
  const [parents, conflicts, unchanged] = [new Set<TreePath>(), new Set<TreePath>(), new Set<TreePath>()];
  await eachPaced(marks.conflicts ?? [], (path) => {
    conflicts.add(path);
    unchanged.add(path);
  });
  await eachPaced(changes, ({ path }) => {
    parents.add(parentOf(path));
    unchanged.delete(path);
  });
  // A path that the plan does not change is new in a folder that the plan removes.
  await eachPaced(unchanged, (path) => conflicts.add(parentOf(path)));
  const isInConflict = inherited(false, (isAbove, folder) => isAbove || conflicts.has(folder));
  const withMarkers = new Set(marks.unresolved);
  return collectPaced(changes, (change): Row | undefined => {
    const { path, from, to } = change;
    if (!isFileRow(change) && parents.has(path) && !(from && to)) return undefined;
    const conflict =
      (conflicts.size > 0 && (conflicts.has(path) || isInConflict(parentOf(path)))) || undefined;
    const unresolved = withMarkers.has(path) || undefined;
    return conflict || unresolved ? { ...change, conflict, unresolved } : change;
  });
}

/**
 * The `most` rows that most need a reviewer's attention, in that order. Marked files come first,
 * and then those with the fewest changes around them, so a source edit comes before an installed package.
 */
export async function inReviewOrder(rows: Row[], most: number): Promise<Row[]> {
  const children = new Map<TreePath, number>();
  const count = (folder: TreePath): void => {
    const known = children.get(folder);
    children.set(folder, (known ?? 0) + 1);
    if (known === undefined && folder !== "") count(parentOf(folder));
  };
  await eachPaced(rows, ({ path }) => count(parentOf(path)));
  const neighboursIn = inherited(1, (above, folder) => above * (children.get(folder) ?? 1));
  const ranks = await groupedPaced(rows, (row) => (needsCare(row) ? 0 : neighboursIn(parentOf(row.path))));
  const first: Row[] = [];
  for (const [, peers] of [...ranks].sort(([a], [b]) => a - b))
    first.push(...peers.slice(0, most - first.length));
  return first;
}

/** A rename is listed as a deletion and an addition too, for programs that know nothing of renames. */
export function listedFilesOf(rows: Row[]): ListedFile[] {
  return rows
    .flatMap((row): Row[] => (row.source ? [row.source, row] : [row]))
    .sort(byPath)
    .map((row) => ({
      path: isFileRow(row) ? shown(row.path) : `${shown(row.path)}/`,
      change: kindOf(row),
      renamed_from: row.source && shown(row.source.path),
      changed_by_user: row.changed_by_user,
      conflict: row.conflict,
      unresolved: row.unresolved,
      too_large: row.too_large,
    }));
}
