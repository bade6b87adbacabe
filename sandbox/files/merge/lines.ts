// The three-way merge of one text. It can take quadratic time, so the daemon runs it in a thread.

import { diff3Merge, diffComm } from "node-diff3";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import type { Markers } from "./markers.ts";

/** Each character of these texts is one byte, so every encoding and line ending is kept as it is. */
export interface TextVersions {
  /** Undefined if the two have no known version in common. Then each difference is an overlap. */
  base: string | undefined;
  /** Undefined for the side that has deleted the file. Then all of the other side is an overlap. */
  plan: string | undefined;
  user: string | undefined;
  markers: Markers;
}

export interface MergedText {
  text: string;
  hasOverlap: boolean;
}

type Overlap = { plan: string[]; user: string[] };
/** Lines that are settled, or an overlap. */
type Region = string[] | Overlap;

const BOM = "\xef\xbb\xbf";
/** Overlaps that are no more lines apart than this are shown as one, as git shows them. */
const NEAR_LINES = 3;

const linesOf = (text: string): string[] => withoutBom(text).match(/[^\n]*\n|[^\n]+/g) ?? [];
const withoutBom = (text: string): string => (text.startsWith(BOM) ? text.slice(BOM.length) : text);
const isOverlap = (region: Region | undefined): region is Overlap => !!region && !Array.isArray(region);

/** Undefined if a version has too many lines. */
export default function mergeLines(versions: TextVersions): MergedText | undefined {
  const { base = "", plan = "", user = "" } = versions;
  if (
    [base, plan, user].some(
      (text) =>
        text.split("\n", SANDBOX_LIMITS.merge_file_lines + 2).length > SANDBOX_LIMITS.merge_file_lines + 1,
    )
  )
    return undefined;
  const regions = regionsOf(versions);
  // A byte order mark has to stay first, also when the first line overlaps.
  const hasBom = (plan.startsWith(BOM) === base.startsWith(BOM) ? user : plan).startsWith(BOM);
  const newline = /^[^\n]*\r\n/.test(plan || user) ? "\r\n" : "\n";
  const texts = regions.map((it) => (isOverlap(it) ? marked(it, versions.markers, newline) : it.join("")));
  return { text: (hasBom ? BOM : "") + texts.join(""), hasOverlap: regions.some(isOverlap) };
}

function regionsOf({ base, plan, user }: TextVersions): Region[] {
  const whole = { plan: linesOf(plan ?? ""), user: linesOf(user ?? "") };
  if (plan === undefined || user === undefined) return [whole];
  if (base === undefined) return narrowed(whole);
  return diff3Merge(whole.plan, linesOf(base), whole.user).flatMap(({ ok, conflict }) =>
    conflict ? narrowed({ plan: conflict.a, user: conflict.b }) : [ok ?? []],
  );
}

/** Takes the lines on which both sides agree out of an overlap. */
function narrowed({ plan, user }: Overlap): Region[] {
  const regions: Region[] = [];
  for (const part of diffComm(plan, user)) {
    const [earlier, between] = [regions.at(-2), regions.at(-1)];
    if (part.common) regions.push(part.common);
    else if (isOverlap(earlier) && Array.isArray(between) && between.length <= NEAR_LINES) {
      regions.pop();
      for (const line of [...between, ...part.buffer1]) earlier.plan.push(line);
      for (const line of [...between, ...part.buffer2]) earlier.user.push(line);
    } else regions.push({ plan: part.buffer1, user: part.buffer2 });
  }
  return regions;
}

function marked({ plan, user }: Overlap, { start, middle, end }: Markers, newline: string): string {
  const ended = (text: string): string => (text === "" || text.endsWith("\n") ? text : text + newline);
  return [start, plan.join(""), middle, user.join(""), end].map(ended).join("");
}
