import { inReviewOrder, listChanges, makePatch } from "../../sandbox/files/changes/diff.ts";
import {
  foldersAbove,
  fromText,
  isWithin,
  parentOf,
  shown,
  type TreePath,
} from "../../sandbox/files/tree/paths.ts";
import { sha256 } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import type { DiffView } from "../protocol/diffs.ts";
import type { PlanChanges } from "./plan-changes.ts";

/** Covers every byte and mode, also where the patch is cut or says only "binary". Times are no part of it. */
export async function digestOf({ fileChanges }: PlanChanges): Promise<string> {
  return sha256(JSON.stringify(fileChanges, (key, value) => (key === "mtime_ms" ? undefined : value))).slice(
    0,
    32,
  );
}

/** With `within`, it shows only that file or folder. The digest always names the whole. */
export async function diffOf(changes: PlanChanges, within = ""): Promise<DiffView> {
  const { fileChanges: all, blobs } = changes;
  const folder = fromText(within).replace(/^\.(\/|$)|\/+$/g, "");
  const fileChanges = all.filter(({ path }) => isWithin(folder, path));
  const files = listChanges(fileChanges);
  const listed = new Set(inReviewOrder(files).slice(0, LIMITS.page_rows));
  const { patch, truncated } = await makePatch(fileChanges, blobs);
  return {
    files: files.filter((file) => listed.has(file)),
    file_count: files.length,
    patch,
    truncated: truncated || files.length > LIMITS.page_rows,
    digest: await digestOf(changes),
  };
}

/** Marks the files in conflict. A diff leaves most folders out, so a folder's conflict marks the files in it. */
export function withConflicts(diff: DiffView, { fileChanges }: PlanChanges, conflicts: TreePath[]): DiffView {
  if (conflicts.length === 0) return diff;
  const changed = new Set(fileChanges.map(({ path }) => path));
  // A path that the plan does not change is new in a folder that the plan removes.
  const marked = new Set(conflicts.map((path) => shown(changed.has(path) ? path : parentOf(path))));
  const isMarked = (path: string): boolean => [path, ...foldersAbove(path)].some((it) => marked.has(it));
  return {
    ...diff,
    files: diff.files.map((file) => (isMarked(file.path) ? { ...file, conflict: true } : file)),
  };
}
