import { number } from "../format.ts";
import type { FileEntry } from "./entries.ts";
import type { FilePatch } from "./patch.ts";

/** The marks of a file that the user has had a hand in, each with its label. */
export const MARKS = { conflict: "conflict", unresolved: "unresolved", changed_by_user: "changed by you" };

export type Mark = keyof typeof MARKS;

export const marksOf = (file: FileEntry): Mark[] =>
  (Object.keys(MARKS) as Mark[]).filter((mark) => file[mark]);

export const changeOf = ({ change, renamed_from }: FileEntry): string => (renamed_from ? "renamed" : change);

/** Shows nothing where no lines were counted. */
export function LineCounts({ of }: { of: Pick<FilePatch, "added" | "removed"> | undefined }) {
  if (!of || of.added + of.removed === 0) return null;
  return (
    <span class="line-counts">
      <span class="plus">+{number(of.added)}</span> <span class="minus">−{number(of.removed)}</span>
    </span>
  );
}
