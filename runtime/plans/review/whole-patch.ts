// A patch that `git apply` takes whole, a page at a time.

import { filteredPaced } from "../../../sandbox/base/paced.ts";
import { listed, shown, type TreePath } from "../../../sandbox/files/tree/paths.ts";
import { RequestError } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import type { PatchPage } from "../../protocol/diffs.ts";
import type { PlanChanges } from "../plan-changes.ts";
import { objectFormatOf } from "../user-repository.ts";
import { binaryPatchOf } from "./binary-patch.ts";
import { withRenames } from "./renames.ts";
import { comparedBytesOf, isFileRow, type Row } from "./rows.ts";
import { type PatchStyle, sectionsOf } from "./section.ts";

/** Names that could stand for `.git` on some file system. */
const REFUSED_BY_GIT = /(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])/i;

const refusal = (why: string, paths: TreePath[]): RequestError =>
  new RequestError(
    "conflict",
    `A patch cannot hold ${why}: ${listed(paths)}. Name the paths that it should hold.`,
  );

const isTooLarge = (row: Row): boolean => comparedBytesOf(row) > LIMITS.patch_file_bytes;

/** `cursor` counts the rows that earlier pages have held. */
export async function patchPageOf(
  all: Row[],
  changes: PlanChanges,
  cursor = 0,
): Promise<Omit<PatchPage, "digest">> {
  const rows = await withRenames(all, changes);
  const refuseAny = async (why: string, isRefused: (row: Row) => boolean): Promise<void> => {
    const refused = await filteredPaced(rows, isRefused);
    if (refused.length > 0)
      throw refusal(
        why,
        refused.map(({ path }) => path),
      );
  };
  await refuseAny(`a file of more than ${LIMITS.patch_file_bytes} bytes`, isTooLarge);
  await refuseAny("a name that git refuses", (row) => isFileRow(row) && REFUSED_BY_GIT.test(row.path));

  let algorithm: Promise<string> | undefined;
  const forGit: PatchStyle = {
    isRead: () => true,
    modeOf: (mode) => (mode & 0o100 ? 0o755 : 0o644),
    isText: (bytes) => !bytes.includes(0),
    async binary(before, after) {
      if (!before.bytes || !after.bytes)
        throw refusal("a deleted file that you have since changed", [before.path]);
      algorithm ??= objectFormatOf(changes.workspace?.root);
      const [old, fresh] = [before, after].map(({ exists, bytes }) => (exists ? bytes : undefined));
      return binaryPatchOf(old, fresh, await algorithm);
    },
  };

  const page = rows.slice(cursor, cursor + LIMITS.page_rows);
  const left_out: string[] = [];
  let [patch, next] = ["", cursor];
  for await (const [row, section] of sectionsOf(page, changes, forGit)) {
    if (section === "") left_out.push(shown(row.path));
    patch += section;
    next++;
    if (patch.length > LIMITS.patch_bytes) break;
  }
  const patch_base64 = Buffer.from(patch, "latin1").toString("base64");
  return { patch_base64, left_out, next_cursor: next < rows.length ? next : undefined };
}
