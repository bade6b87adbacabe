// Pairs each new file with a deleted one that has the same bytes or, failing that, most of the same lines.
import { hash as hashBytes } from "node:crypto";
import { collectPaced, eachPaced } from "../../../sandbox/base/paced.ts";
import { pacer } from "../../../sandbox/base/pacer.ts";
import type { StoredFile } from "../../../sandbox/files/changes/changes.ts";
import { contentsOf } from "../../../sandbox/files/changes/contents.ts";
import { nameOf } from "../../../sandbox/files/tree/paths.ts";
import { LIMITS } from "../../base/limits.ts";
import type { PlanChanges } from "../plan-changes.ts";
import { DIFF_LIMITS } from "./limits.ts";
import { filtered, grouped } from "./paced.ts";
import { needsCare, type Row } from "./rows.ts";

/** The share of the larger file that must be in both, as in git. */
const LEAST_SIMILARITY = 0.5;

interface Candidate {
  row: Row;
  file: StoredFile;
  /** Its other half, once that is found. */
  match?: Candidate;
}

/** A renamed file's row takes in the row of its old path. Empty files and marked ones are not paired. */
export async function withRenames(rows: Row[], changes: PlanChanges): Promise<Row[]> {
  const [deleted, added]: [Candidate[], Candidate[]] = [[], []];
  await eachPaced(rows, (row) => {
    const file = row.from && row.to ? undefined : (row.from ?? row.to);
    if (file?.type === "file" && file.size > 0 && !row.conflict && !needsCare(row))
      (row.to ? added : deleted).push({ row, file });
  });
  if (deleted.length === 0 || added.length === 0) return rows;

  await hashUnread(deleted, added, changes);
  await pairBy(deleted, added, ({ row, file }) => `${file.hash} ${nameOf(row.path)}`);
  await pairBy(deleted, added, ({ file }) => file.hash);
  await pairSimilar(deleted, added, changes);

  const replaced = new Map<Row, Row | undefined>();
  await eachPaced(deleted, ({ row, file, match }) => {
    if (match) replaced.set(row, undefined).set(match.row, { ...match.row, source: { ...row, from: file } });
  });
  return collectPaced(rows, (row) => (replaced.has(row) ? replaced.get(row) : row));
}

function pair(deleted: Candidate, added: Candidate): void {
  deleted.match = added;
  added.match = deleted;
}

/** A deleted file may have been staged without being read. It is read now if a new file has its size. */
async function hashUnread(deleted: Candidate[], added: Candidate[], changes: PlanChanges): Promise<void> {
  const sizes = await grouped(added, ({ file }) => file.size);
  let room: number = DIFF_LIMITS.rename_read_bytes;
  for (const candidate of await filtered(deleted, ({ file }) => file.uncopied === "by stamp")) {
    const { row, file } = candidate;
    if (!sizes.has(file.size) || file.size > Math.min(room, LIMITS.file_read_bytes)) continue;
    room -= file.size;
    const bytes = await contentsOf(row.path, file, changes);
    if (bytes) candidate.file = { ...file, hash: hashBytes("sha256", bytes), uncopied: "by hash" };
  }
}

async function pairBy(
  deleted: Candidate[],
  added: Candidate[],
  keyOf: (it: Candidate) => string,
): Promise<void> {
  const sources = await grouped(deleted.toReversed(), (it) => (it.match ? undefined : keyOf(it)));
  await eachPaced(added, (candidate) => {
    const source = candidate.match ? undefined : sources.get(keyOf(candidate))?.pop();
    if (source) pair(source, candidate);
  });
}

async function pairSimilar(deleted: Candidate[], added: Candidate[], changes: PlanChanges): Promise<void> {
  const isComparable = ({ file, match }: Candidate) =>
    !match && file.size <= DIFF_LIMITS.rename_similar_bytes;
  const [sources, targets] = [await filtered(deleted, isComparable), await filtered(added, isComparable)];
  const counts = [sources.length, targets.length];
  if (counts.some((count) => count === 0 || count > DIFF_LIMITS.rename_similar_files)) return;

  const pace = pacer();
  const sourceLines = new Map<Candidate, Map<string, number>>();
  for (const source of sources) sourceLines.set(source, await linesOf(source, changes));
  const found: { source: Candidate; target: Candidate; similarity: number }[] = [];
  for (const target of targets) {
    const lines = await linesOf(target, changes);
    for (const [source, oldLines] of sourceLines) {
      let shared = 0;
      for (const [line, bytes] of lines) shared += Math.min(bytes, oldLines.get(line) ?? 0);
      const similarity = shared / Math.max(source.file.size, target.file.size);
      if (similarity >= LEAST_SIMILARITY) found.push({ source, target, similarity });
      await pace();
    }
  }
  for (const { source, target } of found.sort((a, b) => b.similarity - a.similarity))
    if (!source.match && !target.match) pair(source, target);
}

/** For each different line, the bytes that it takes up in the file. A binary file has none. */
async function linesOf({ row, file }: Candidate, changes: PlanChanges): Promise<Map<string, number>> {
  const bytes = await contentsOf(row.path, file, changes);
  const lines = new Map<string, number>();
  if (!bytes || bytes.includes(0)) return lines;
  for (const line of bytes.toString("latin1").split(/(?<=\n)/))
    lines.set(line, (lines.get(line) ?? 0) + line.length);
  return lines;
}
