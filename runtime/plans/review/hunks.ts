// The hunks of one file's patch. Each character of the result is one byte, so any encoding survives.
import { type StructuredPatchHunk, structuredPatch } from "diff";
import { pacer } from "../../../sandbox/base/pacer.ts";
import { gitOutside } from "../../../sandbox/process/contents/git/run-git.ts";
import { LIMITS } from "../../base/limits.ts";

/** Text is split and marked in pieces of this size. A larger file is compared by git, off the daemon's thread. */
const PIECE_BYTES = 128 * 1024;
const NO_NEWLINE = "\n\\ No newline at end of file\n";

const GIT_DIFF = "-c core.attributesFile=/dev/null diff --no-index --no-color --text".split(" ");
/** No setting or repository may name a program to run, or change the line ends. */
const NO_SETTINGS = {
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_ATTR_NOSYSTEM: "1",
  GIT_DIR: "/dev/null",
  GIT_CONFIG_GLOBAL: "/dev/null",
  HOME: "/dev/null",
  XDG_CONFIG_HOME: "/dev/null",
};

/** A file that holds the new bytes, and the workspace, from which no git may be run. */
interface OnDisk {
  file: string;
  workspace: string | undefined;
}

/** Without `onDisk`, all lines are replaced. */
export async function hunksOf(before: Buffer, after: Buffer, onDisk?: OnDisk, context = 3): Promise<string> {
  const isComparable = onDisk && before.length > 0 && after.length > 0;
  const hunks = isComparable
    ? (compared(before, after, context) ?? (await comparedByGit(before, after, onDisk, context)))
    : undefined;
  if (hunks) return hunks;
  const [removed, added] = [await marked("-", before), await marked("+", after)];
  return `${headerOf({ oldStart: 1, oldLines: removed.lines, newStart: 1, newLines: added.lines })}\n${removed.text}${added.text}`;
}

function headerOf({ oldStart, oldLines, newStart, newLines }: Omit<StructuredPatchHunk, "lines">): string {
  const range = (start: number, length: number): string => `${length === 0 ? start - 1 : start},${length}`;
  return `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`;
}

function compared(before: Buffer, after: Buffer, context: number): string | undefined {
  if (Math.max(before.length, after.length) > PIECE_BYTES) return undefined;
  const options = { context, timeout: LIMITS.diff_file_ms };
  const found = structuredPatch("", "", before.toString("latin1"), after.toString("latin1"), "", "", options);
  return found?.hunks.map((hunk) => `${headerOf(hunk)}\n${hunk.lines.join("\n")}\n`).join("");
}

/** Undefined without git, and for a rewrite, which reads better as one removal and one addition. */
async function comparedByGit(
  before: Buffer,
  after: Buffer,
  { file, workspace }: OnDisk,
  context: number,
): Promise<string | undefined> {
  const run = { cwd: "/", env: NO_SETTINGS, input: before, emptyCode: 1 };
  const args = [...GIT_DIFF, `--unified=${context}`, "--", "-", file];
  const patch = await gitOutside(workspace)(args, run).catch(() => undefined);
  const start = (patch?.indexOf("\n@@ ") ?? -1) + 1;
  if (!patch || start === 0 || patch.length - start > before.length + after.length) return undefined;
  return patch.toString("latin1", start);
}

async function marked(mark: string, bytes: Buffer): Promise<{ text: string; lines: number }> {
  if (bytes.length === 0) return { text: "", lines: 0 };
  const pace = pacer();
  const hasLastNewline = bytes.at(-1) === 0x0a;
  const body = hasLastNewline ? bytes.subarray(0, -1) : bytes;
  let text = mark;
  for (let start = 0; start < body.length; start += PIECE_BYTES) {
    text += body
      .toString("latin1", start, start + PIECE_BYTES)
      .split("\n")
      .join(`\n${mark}`);
    await pace();
  }
  return { text: text + (hasLastNewline ? "\n" : NO_NEWLINE), lines: text.length - body.length };
}
