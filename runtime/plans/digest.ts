import { createHash, type Hash } from "node:crypto";
import { chunksOf } from "../../sandbox/base/paced.ts";
import { pacer } from "../../sandbox/base/pacer.ts";
import type { Entry, FileChange } from "../../sandbox/files/changes/changes.ts";
import type { PlanChanges } from "./plan-changes.ts";

const CHANGES_AT_ONCE = 256;

/** A stage gives the same list for as long as it is unchanged. */
const hashes = new WeakMap<FileChange[], Promise<Hash>>();

/** Leaves out a file's time, and how the stage keeps it. The order of the other keys counts. */
function coveredOf(entry: Entry): object | null {
  if (entry?.type !== "file") return entry;
  const { mtime_ms, uncopied, disk_bytes, ...covered } = entry;
  return covered;
}

/** Of the changes as one JSON array. */
async function hashOf(changes: FileChange[]): Promise<Hash> {
  const pace = pacer();
  const hash = createHash("sha256").update("[");
  for (const [index, some] of chunksOf(changes, CHANGES_AT_ONCE).entries()) {
    const covered = some.map((it) => ({
      ...it,
      from: coveredOf(it.from),
      to: coveredOf(it.to),
      keeps_unread: undefined,
    }));
    hash.update(index > 0 ? "," : "").update(JSON.stringify(covered).slice(1, -1));
    await pace();
  }
  return hash.update("]");
}

/** Covers every byte and mode, also where a diff is folded or cut, and each branch's name and tip. */
export async function digestOf({ fileChanges, branches }: PlanChanges): Promise<string> {
  const ofFiles = hashes.get(fileChanges) ?? hashOf(fileChanges);
  hashes.set(fileChanges, ofFiles);
  const hash = (await ofFiles).copy();
  for (const { name, tip } of branches) hash.update(JSON.stringify([name, tip]));
  return hash.digest("hex").slice(0, 32);
}
