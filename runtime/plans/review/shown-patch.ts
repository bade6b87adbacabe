import { isUtf8 } from "node:buffer";
import { byPath } from "../../../sandbox/files/changes/changes.ts";
import type { TreePath } from "../../../sandbox/files/tree/paths.ts";
import { LIMITS } from "../../base/limits.ts";
import type { PlanChanges } from "../plan-changes.ts";
import type { Row } from "./rows.ts";
import { type PatchStyle, sectionsOf } from "./section.ts";

/** Once this many files have not fitted in a patch, the rest are not tried. */
const MAX_OMITTED_FILES = 20;

const FOR_PEOPLE: PatchStyle = {
  largest_bytes: LIMITS.diff_file_bytes,
  modeOf: (mode) => mode,
  isText: (bytes) => isUtf8(bytes) && !bytes.includes(0),
  binary: (before, after) => `Binary files ${before.name} and ${after.name} differ\n`,
};

/** A patch to read. The first rows get the `room`, and past it whole files are left out. */
export async function shownPatchOf(
  rows: Row[],
  changes: PlanChanges,
  room: number,
): Promise<{ patch: string; isCut: boolean }> {
  const kept: { path: TreePath; text: string }[] = [];
  let [used, omitted] = [0, 0];
  for await (const [row, section] of sectionsOf(rows, changes, FOR_PEOPLE)) {
    const text = Buffer.from(section, "latin1").toString();
    if (used + text.length <= room) {
      kept.push({ path: row.path, text });
      used += text.length;
    } else if (++omitted === MAX_OMITTED_FILES) break;
  }
  const texts = kept.sort(byPath).map(({ text }) => text);
  return { patch: texts.join(""), isCut: omitted > 0 };
}
