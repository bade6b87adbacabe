import { isUtf8 } from "node:buffer";
import { byPath } from "../../../sandbox/files/changes/changes.ts";
import type { TreePath } from "../../../sandbox/files/tree/paths.ts";
import { LIMITS } from "../../base/limits.ts";
import type { PlanChanges } from "../plan-changes.ts";
import { comparedBytesOf, kindOf, type Row } from "./rows.ts";
import { type PatchStyle, sectionsOf } from "./section.ts";

/** Once this many files have not fitted in a patch, the rest are not tried. */
const MAX_OMITTED_FILES = 20;

const FOR_PEOPLE: Omit<PatchStyle, "isRead"> = {
  modeOf: (mode) => mode,
  isText: (bytes) => isUtf8(bytes) && !bytes.includes(0),
  binary: (before, after) => `Binary files ${before.name} and ${after.name} differ\n`,
};

/**
 * Marks the rows that are too large to be read. An edit in a large file makes a short patch, so a few such files are
 * read even so, and so is a file that is asked for alone.
 */
export function withLargeMarked(rows: Row[]): Row[] {
  let left: number = LIMITS.diff_large_files;
  return rows.map((row) => {
    const bytes = comparedBytesOf(row);
    if (bytes <= LIMITS.diff_file_bytes) return row;
    const isWanted = rows.length === 1 || kindOf(row) === "modified";
    return isWanted && bytes <= LIMITS.patch_file_bytes && left-- > 0 ? row : { ...row, too_large: true };
  });
}

/** A patch to read. The first rows get the `room`, and past it whole files are left out. */
export async function shownPatchOf(
  rows: Row[],
  changes: PlanChanges,
  { room, context }: { room: number; context?: number | undefined },
): Promise<{ patch: string; isCut: boolean }> {
  const kept: { path: TreePath; text: string }[] = [];
  const style: PatchStyle = { ...FOR_PEOPLE, context, isRead: (row) => !row.too_large };
  let [used, omitted] = [0, 0];
  for await (const [row, section] of sectionsOf(rows, changes, style)) {
    const text = Buffer.from(section, "latin1").toString();
    if (used + text.length <= room) {
      kept.push({ path: row.path, text });
      used += text.length;
    } else if (++omitted === MAX_OMITTED_FILES) break;
  }
  const texts = kept.sort(byPath).map(({ text }) => text);
  return { patch: texts.join(""), isCut: omitted > 0 };
}
