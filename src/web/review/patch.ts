// Turns a patch into the lines that the page shows of each file.
import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from "diff";

export interface PatchLine {
  kind: "added" | "removed" | "same" | "note";
  text: string;
  before?: number;
  after?: number;
  /** Only on a changed line, in a file whose lines do not all end alike. */
  ending?: "CRLF" | "LF";
}

export interface FilePatch {
  lines: PatchLine[];
  added: number;
  removed: number;
  isBinary: boolean;
  /** Every line ends in CRLF, so no line says it. */
  isCrlf: boolean;
}

const LINK = "120000";
const PLAIN = "100644";

const note = (text: string): PatchLine => ({ kind: "note", text });

function modeNotes({ oldMode, newMode }: StructuredPatch): PatchLine[] {
  const permissions = (mode: string): string => mode.slice(2).replace(/^0/, "");
  if (oldMode && newMode)
    return [note(`The mode changes from ${permissions(oldMode)} to ${permissions(newMode)}.`)];
  if ((oldMode ?? newMode) === LINK) return [note("A symbolic link, to:")];
  return newMode && newMode !== PLAIN ? [note(`Its mode is ${permissions(newMode)}.`)] : [];
}

function linesOf({ oldStart, oldLines, newStart, newLines, lines }: StructuredPatchHunk): PatchLine[] {
  let [before, after] = [oldStart, newStart];
  const shown = lines.map((line, index): PatchLine => {
    if (line[0] === "\\") return note("No newline at the end of the file.");
    const hasNewline = lines[index + 1]?.[0] !== "\\";
    const ending = hasNewline ? (line.endsWith("\r") ? "CRLF" : "LF") : undefined;
    const text = line.slice(1, ending === "CRLF" ? -1 : undefined);
    if (line[0] === "+") return { kind: "added", text, ending, after: after++ };
    if (line[0] === "-") return { kind: "removed", text, ending, before: before++ };
    return { kind: "same", text, ending, before: before++, after: after++ };
  });
  const isAtStart = oldStart <= 1 && newStart <= 1;
  return isAtStart ? shown : [note(`@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`), ...shown];
}

function filePatchOf(sections: StructuredPatch[]): FilePatch {
  const lines = sections.flatMap((section) => modeNotes(section).concat(section.hunks.flatMap(linesOf)));
  const endings = new Set(lines.flatMap(({ ending }) => ending ?? []));
  const counts = { added: 0, removed: 0, same: 0, note: 0 };
  for (const line of lines) {
    counts[line.kind]++;
    if (endings.size === 1 || line.kind === "same") line.ending = undefined;
  }
  return {
    lines,
    added: counts.added,
    removed: counts.removed,
    isBinary: sections.some(({ isBinary }) => isBinary),
    isCrlf: endings.size === 1 && endings.has("CRLF"),
  };
}

const pathOf = ({ oldFileName = "", newFileName = "" }: StructuredPatch): string =>
  (newFileName === "/dev/null" ? oldFileName : newFileName).slice("a/".length);

/** A path that changes its type, such as from a file to a link, has two sections in the patch, and one entry here. */
export function patchesByPath(patch: string): Map<string, FilePatch> {
  const sections = Map.groupBy(patch === "" ? [] : parsePatch(patch), pathOf);
  return new Map([...sections].map(([path, own]) => [path, filePatchOf(own)]));
}
