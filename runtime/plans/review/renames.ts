// Pairs each new file with a deleted one that has the same bytes or, failing that, most of the same lines.
import { hash as hashBytes } from "node:crypto";
import { collectPaced, eachPaced, filteredPaced, groupedPaced } from "../../../sandbox/base/paced.ts";
import type { StoredFile } from "../../../sandbox/files/changes/changes.ts";
import { contentsOf } from "../../../sandbox/files/changes/contents.ts";
import { nameOf } from "../../../sandbox/files/tree/paths.ts";
import { LIMITS } from "../../base/limits.ts";
import type { PlanChanges } from "../plan-changes.ts";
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
  const sizes = await groupedPaced(added, ({ file }) => file.size);
  let room: number = LIMITS.rename_read_bytes;
  for (const candidate of await filteredPaced(deleted, ({ file }) => file.uncopied === "by stamp")) {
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
  const sources = await groupedPaced(deleted.toReversed(), (it) => (it.match ? undefined : keyOf(it)));
  await eachPaced(added, (candidate) => {
    const source = candidate.match ? undefined : sources.get(keyOf(candidate))?.pop();
    if (source) pair(source, candidate);
  });
}

async function pairSimilar(deleted: Candidate[], added: Candidate[], changes: PlanChanges): Promise<void> {
  const isComparable = ({ file, match }: Candidate) => !match && file.size <= LIMITS.rename_similar_bytes;
  const [sources, targets] = [
    await filteredPaced(deleted, isComparable),
    await filteredPaced(added, isComparable),
  ];
  const fits = (side: Candidate[]): boolean =>
    side.length > 0 &&
    side.length <= LIMITS.rename_similar_files &&
    side.reduce((bytes, { file }) => bytes + file.size, 0) <= LIMITS.rename_compared_bytes;
  if (!fits(sources) || !fits(targets)) return;

  const holders = new Map<string, { source: Candidate; bytes: number }[]>();
  for (const source of sources)
    await eachPaced(await linesOf(source, changes), ([line, bytes]) => {
      if (!holders.get(line)?.push({ source, bytes })) holders.set(line, [{ source, bytes }]);
    });
  const found: { source: Candidate; target: Candidate; similarity: number }[] = [];
  for (const target of targets) {
    const shared = new Map<Candidate, number>();
    await eachPaced(await linesOf(target, changes), ([line, own]) => {
      for (const { source, bytes } of holders.get(line) ?? [])
        shared.set(source, (shared.get(source) ?? 0) + Math.min(own, bytes));
    });
    for (const [source, bytes] of shared) {
      const similarity = bytes / Math.max(source.file.size, target.file.size);
      if (similarity >= LEAST_SIMILARITY) found.push({ source, target, similarity });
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
  await eachPaced(bytes.toString("latin1").matchAll(/[^\n]*\n|[^\n]+/g), ([line]) =>
    lines.set(line, (lines.get(line) ?? 0) + line.length),
  );
  return lines;
}
