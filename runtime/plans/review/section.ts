// One row's part of a patch in git's format. Each character of the result is one byte.
import { isUtf8 } from "node:buffer";
import { pacer } from "../../../sandbox/base/pacer.ts";
import { type Entry, isFolder } from "../../../sandbox/files/changes/changes.ts";
import { contentsOf } from "../../../sandbox/files/changes/contents.ts";
import { shown, type TreePath } from "../../../sandbox/files/tree/paths.ts";
import type { PlanChanges } from "../plan-changes.ts";
import { hunksOf } from "./hunks.ts";
import type { Row } from "./rows.ts";

/** One side of a section. */
export interface Version {
  path: TreePath;
  /** As the patch spells it. */
  name: string;
  exists: boolean;
  /** Undefined if it is too large, or is a deleted file that the user has since changed. */
  bytes: Buffer | undefined;
}

/** What differs between a patch for people and one for `git apply`. */
export interface PatchStyle {
  /** The unchanged lines around each change. */
  context?: number | undefined;
  /** A file that is not read is shown as binary. */
  isRead(row: Row): boolean;
  modeOf(mode: number): number;
  isText(bytes: Buffer): boolean;
  /** The lines that stand for a change that is not between two texts. */
  binary(before: Version, after: Version): string | Promise<string>;
}

interface Side {
  path: TreePath;
  entry: Entry;
}

/** Small files that need no comparing are read this many at a time, since an install has thousands. */
const BATCH = { files: 32, file_bytes: 16 * 1024 };

function isLight({ source, from, to }: Row): boolean {
  const file = source || (from && to) ? undefined : (from ?? to);
  return file?.type === "file" && file.size <= BATCH.file_bytes;
}

/** Each row with its section, in order. That is empty for what a patch cannot express, such as a new empty folder. */
export async function* sectionsOf(
  rows: Row[],
  changes: PlanChanges,
  style: PatchStyle,
): AsyncGenerator<[Row, string]> {
  const pace = pacer();
  for (let start = 0; start < rows.length; ) {
    const next = rows.slice(start, start + BATCH.files);
    const heavy = next.findIndex((row) => !isLight(row));
    const batch = heavy === -1 ? next : next.slice(0, Math.max(1, heavy));
    yield* await Promise.all(
      batch.map(async (row): Promise<[Row, string]> => [row, await sectionOf(row, changes, style)]),
    );
    start += batch.length;
    await pace();
  }
}

async function sectionOf(row: Row, changes: PlanChanges, style: PatchStyle): Promise<string> {
  const { path, from } = row.source ?? row;
  const before = { path, entry: isFolder(from) ? null : from };
  const after = { path: row.path, entry: isFolder(row.to) ? null : row.to };
  const section = (old: Side, fresh: Side) => sectionBetween(old, fresh, changes, style, style.isRead(row));
  // Git shows a change of type as a removal and an addition.
  if (before.entry && after.entry && before.entry.type !== after.entry.type)
    return (await section(before, { path, entry: null })) + (await section({ path, entry: null }, after));
  return before.entry || after.entry ? section(before, after) : "";
}

/**
 * A path as git quotes it. The quoting also keeps a file name from forging lines of the patch, and a parser from
 * trimming its end.
 */
function gitName(prefix: string, path: TreePath): string {
  if (isUtf8(Buffer.from(path, "latin1")) && !/["\\\p{Cc}\p{Zl}\p{Zp}]|\s$/u.test(shown(path)))
    return prefix + path;
  const octal = (byte: string): string => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `"${prefix}${path.replace(/[^ !#-[\]-~]/g, octal)}"`;
}

function headerLines(before: Side, after: Side, style: PatchStyle): string {
  const [oldMode, newMode] = [before, after].map(({ entry }) =>
    entry?.type === "file" ? (0o100000 | style.modeOf(entry.mode)).toString(8) : entry && "120000",
  );
  if (!oldMode) return `new file mode ${newMode}\n`;
  if (!newMode) return `deleted file mode ${oldMode}\n`;
  const modes = oldMode === newMode ? "" : `old mode ${oldMode}\nnew mode ${newMode}\n`;
  if (before.path === after.path) return modes;
  return `${modes}rename from ${gitName("", before.path)}\nrename to ${gitName("", after.path)}\n`;
}

async function sectionBetween(
  before: Side,
  after: Side,
  changes: PlanChanges,
  style: PatchStyle,
  isRead: boolean,
): Promise<string> {
  const versionOf = async (prefix: string, { path, entry }: Side): Promise<Version> => {
    const known = { path, name: entry ? gitName(prefix, path) : "/dev/null", exists: entry !== null };
    if (entry?.type !== "file")
      return { ...known, bytes: Buffer.from(entry?.type === "symlink" ? entry.target : "", "latin1") };
    return { ...known, bytes: isRead ? await contentsOf(path, entry, changes) : undefined };
  };
  const newHash = after.entry?.type === "file" ? after.entry.hash : undefined;
  let lines = headerLines(before, after, style);
  if (before.entry?.type !== "file" || before.entry.hash !== newHash) {
    const [old, fresh] = await Promise.all([versionOf("a/", before), versionOf("b/", after)]);
    const isLink = (before.entry ?? after.entry)?.type === "symlink";
    if (!old.bytes || !fresh.bytes || !(isLink || [old.bytes, fresh.bytes].every(style.isText)))
      lines += await style.binary(old, fresh);
    else if (!old.bytes.equals(fresh.bytes)) {
      const ended = ({ name }: Version): string => (name.includes(" ") ? `${name}\t` : name);
      const onDisk = newHash
        ? { file: changes.blobs.pathOf(newHash), workspace: changes.workspace?.root }
        : undefined;
      const hunks = await hunksOf(old.bytes, fresh.bytes, onDisk, style.context);
      lines += `--- ${ended(old)}\n+++ ${ended(fresh)}\n${hunks}`;
    }
  }
  return lines && `diff --git ${gitName("a/", before.path)} ${gitName("b/", after.path)}\n${lines}`;
}
