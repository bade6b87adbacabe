import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { type StructuredPatchHunk, structuredPatch } from "diff";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { pacer } from "../../base/pacer.ts";
import { foldersAbove, parentOf, shown, type TreePath } from "../tree/paths.ts";
import type { Blobs } from "./blobs.ts";
import { byPath, type Entry, type FileChange, isFolder, isLeaf } from "./changes.ts";

export interface ListedChange {
  /** A folder's path ends in `/`. */
  path: string;
  change: "added" | "modified" | "deleted";
  changed_by_user?: true;
}

/** Once this many files have not fitted in a patch, the rest are not tried. */
const MAX_OMITTED_FILES = 20;

/**
 * The changes as they are shown to people. A new or removed folder is left out if a path inside it is listed.
 */
export function listChanges(changes: FileChange[]): ListedChange[] {
  const parents = new Set(changes.map(({ path }) => parentOf(path)));
  return changes.flatMap(({ path, from, to, changed_by_user }): ListedChange[] => {
    const isFile = isLeaf(from) || isLeaf(to);
    if (!isFile && parents.has(path) && !(from && to)) return [];
    const [was, is] = isFile ? [isLeaf(from), isLeaf(to)] : [from, to];
    return [
      {
        path: isFile ? shown(path) : `${shown(path)}/`,
        change: was ? (is ? "modified" : "deleted") : "added",
        changed_by_user,
      },
    ];
  });
}

/**
 * Sorts changes by how much they need a reviewer's attention. Paths that the user has changed too come first,
 * and then those with the fewest changes around them, so a source edit comes before an installed package.
 */
export function inReviewOrder<Item extends { path: string; changed_by_user?: true }>(items: Item[]): Item[] {
  const withFolders = (path: string): string[] => [...foldersAbove(path), path];
  const branches = new Map<string, number>();
  for (const path of new Set(items.flatMap((item) => withFolders(item.path))))
    branches.set(parentOf(path), (branches.get(parentOf(path)) ?? 0) + 1);
  const neighboursOf = (path: string): number =>
    foldersAbove(path).reduce((neighbours, folder) => neighbours * (branches.get(folder) ?? 1), 1);
  return items
    .map((item) => ({ item, neighbours: item.changed_by_user ? 0 : neighboursOf(item.path) }))
    .sort((a, b) => a.neighbours - b.neighbours)
    .map(({ item }) => item);
}

/** A patch in git's format. Past the size limit, whole files are left out. */
export async function makePatch(
  changes: FileChange[],
  blobs: Blobs,
): Promise<{ patch: string; truncated: boolean }> {
  const pace = pacer();
  const kept: { path: TreePath; text: string }[] = [];
  let room: number = SANDBOX_LIMITS.patch_bytes;
  let omitted = 0;
  for (const change of inReviewOrder(changes)) {
    const text = await patchOf(change, blobs);
    if (text.length <= room) {
      kept.push({ path: change.path, text });
      room -= text.length;
    } else if (++omitted === MAX_OMITTED_FILES) break;
    await pace();
  }
  const texts = kept.sort(byPath).map(({ text }) => text);
  return { patch: texts.join(""), truncated: omitted > 0 };
}

async function patchOf(change: FileChange, blobs: Blobs): Promise<string> {
  const [from = null, to = null] = [change.from, change.to].map((entry) => (isFolder(entry) ? null : entry));
  const section = (before: Entry, after: Entry) => sectionOf(change.path, before, after, blobs);
  // Git shows a change of type as a removal and an addition.
  if (from && to && from.type !== to.type) return (await section(from, null)) + (await section(null, to));
  return from || to ? section(from, to) : "";
}

function gitMode(entry: NonNullable<Entry>): string {
  return entry.type === "symlink" ? "120000" : (0o100000 | entry.mode).toString(8);
}

/** A path as git quotes it. The quoting also keeps a file name from forging lines of the patch. */
function gitName(side: "a" | "b", path: TreePath): string {
  if (isUtf8(Buffer.from(path, "latin1")) && !/["\\\p{Cc}]/u.test(shown(path)))
    return `${side}/${shown(path)}`;
  const octal = (byte: string): string => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `"${side}/${path.replace(/[^ !#-[\]-~]/g, octal)}"`;
}

async function sectionOf(path: TreePath, before: Entry, after: Entry, blobs: Blobs): Promise<string> {
  const lines = [`diff --git ${gitName("a", path)} ${gitName("b", path)}`];
  if (before && after) {
    if (gitMode(before) !== gitMode(after))
      lines.push(`old mode ${gitMode(before)}`, `new mode ${gitMode(after)}`);
  } else if (before) lines.push(`deleted file mode ${gitMode(before)}`);
  else if (after) lines.push(`new file mode ${gitMode(after)}`);

  if (!(before?.type === "file" && after?.type === "file" && before.hash === after.hash)) {
    const [oldName, newName] = [
      before ? gitName("a", path) : "/dev/null",
      after ? gitName("b", path) : "/dev/null",
    ];
    const [oldText, newText] = await Promise.all([textOf(before, blobs), textOf(after, blobs)]);
    if (oldText === undefined || newText === undefined)
      lines.push(`Binary files ${oldName} and ${newName} differ`);
    else if (oldText !== newText) {
      const ended = (name: string): string => (name.includes(" ") ? `${name}\t` : name);
      lines.push(
        `--- ${ended(oldName)}`,
        `+++ ${ended(newName)}`,
        hunksOf(oldText, newText).map(formatHunk).join("\n"),
      );
    }
  }
  return `${lines.join("\n")}\n`;
}

/** An entry's text for a patch. Undefined if it is binary, or too large to show. */
async function textOf(entry: Entry, blobs: Blobs): Promise<string | undefined> {
  if (entry?.type !== "file") return entry?.type === "symlink" ? shown(entry.target) : "";
  if (entry.size > SANDBOX_LIMITS.diff_file_bytes) return undefined;
  const bytes = await readFile(blobs.pathOf(entry.hash));
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}

function hunksOf(before: string, after: string): StructuredPatchHunk[] {
  const options = { context: 3, timeout: SANDBOX_LIMITS.diff_file_ms };
  const found = before && after ? structuredPatch("", "", before, after, "", "", options) : undefined;
  if (found) return found.hunks;
  const [removed = [], added = []] = [before, after].map((text) => text.match(/[^\n]*\n|[^\n]+/g) ?? []);
  const marked = (mark: string) => (line: string) =>
    line.endsWith("\n") ? mark + line.slice(0, -1) : `${mark}${line}\n\\ No newline at end of file`;
  const lines = [...removed.map(marked("-")), ...added.map(marked("+"))];
  return [{ oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines }];
}

function formatHunk({ oldStart, oldLines, newStart, newLines, lines }: StructuredPatchHunk): string {
  const range = (start: number, length: number): string => `${length === 0 ? start - 1 : start},${length}`;
  return `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${lines.join("\n")}`;
}
