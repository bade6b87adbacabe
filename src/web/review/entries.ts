// What a review lists: each changed file with its lines, and each folded folder.
import type { DiffView, Fold, ListedFile } from "../../../runtime/protocol/diffs.ts";
import { withoutOldPaths } from "../../text/diff.ts";
import type { FilePatch } from "./patch.ts";

export interface FileEntry extends ListedFile {
  fold?: undefined;
  /** Undefined for a folder, and for a file that the diff has left out or has not read. */
  patch?: FilePatch | undefined;
}

export interface FoldEntry {
  /** Ends with a slash. */
  path: string;
  fold: Fold;
}

export type Entry = FileEntry | FoldEntry;

/** What a diff is of. With it, more of that diff is asked for. */
export interface Subject {
  id: string;
  job?: string | undefined;
  revision?: number | undefined;
}

/** An answer with another digest is of other changes than those that are shown. */
export interface Source {
  subject: Subject;
  digest: string;
}

export const isFile = (entry: Entry): entry is FileEntry => !entry.fold;

export const isFolder = ({ path }: Entry): boolean => path.endsWith("/");

export const lacksLines = (entry: Entry): boolean => isFile(entry) && !isFolder(entry) && !entry.patch;

/** As a plan counts them: a renamed file under both of its names, and no folder. */
export function fileCountOf(entry: Entry): number {
  if (entry.fold) return entry.fold.files - (entry.fold.folders ?? 0);
  return isFolder(entry) ? 0 : entry.renamed_from ? 2 : 1;
}

export const filesIn = (entries: Entry[]): number => entries.reduce((sum, it) => sum + fileCountOf(it), 0);

/** By path. Every file of the patch is shown, even if the list of files spells its path differently. */
export function entriesOf({ files, folded = [] }: DiffView, patches: Map<string, FilePatch>): Entry[] {
  const paths = new Set(files.map(({ path }) => path));
  const unlisted = [...patches.keys()]
    .filter((path) => !paths.has(path))
    .map((path): ListedFile => ({ path, change: "modified" }));
  const entries: Entry[] = [
    ...[...withoutOldPaths(files), ...unlisted].map((file) => ({
      ...file,
      patch: file.too_large ? undefined : patches.get(file.path),
    })),
    ...folded.map((fold) => ({ path: `${fold.path}/`, fold })),
  ];
  return entries.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** The paths of the entries that are new, or show something else than they did. */
export function updatedSince(earlier: Entry[], entries: Entry[]): Set<string> {
  const shownOf = (entry: Entry): string => JSON.stringify(entry.fold ?? [entry.change, entry.patch]);
  const before = new Map(earlier.map((entry) => [entry.path, shownOf(entry)]));
  return new Set(
    entries.filter((entry) => before.get(entry.path) !== shownOf(entry)).map(({ path }) => path),
  );
}
