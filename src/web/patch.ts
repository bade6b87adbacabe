// Parses a patch in git's format into files and lines.

export interface PatchLine {
  kind: "added" | "removed" | "same" | "note";
  text: string;
  before?: number;
  after?: number;
}

export interface PatchFile {
  path: string;
  lines: PatchLine[];
}

const HEADER = "diff --git ";

/** The path in a `diff --git` header, which names it twice. A quoted path has its unusual bytes in octal. */
function pathIn(header: string): string {
  const name = header.slice(HEADER.length, (HEADER.length + header.length - 1) / 2);
  if (!name.startsWith('"')) return name.slice(2);
  const bytes = name
    .slice(3, -1)
    .replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(Number(`0o${octal}`)));
  return new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
}

export function parsePatch(patch: string): PatchFile[] {
  const files: PatchFile[] = [];
  let [before, after, isInHunk] = [0, 0, false];
  // Only "\n" ends a line: a file's other line breaks must not be able to start a header.
  for (const line of patch.split("\n").slice(0, -1)) {
    const lines = files.at(-1)?.lines ?? [];
    const hunk = /^@@ -(\d+),\d+ \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (line.startsWith(HEADER)) {
      isInHunk = false;
      // A path that changes type, such as from a file to a link, has two sections.
      if (files.at(-1)?.path !== pathIn(line)) files.push({ path: pathIn(line), lines: [] });
    } else if (hunk) {
      [before, after, isInHunk] = [Number(hunk[1]), Number(hunk[2]), true];
      lines.push({ kind: "note", text: line });
    } else if (!isInHunk) {
      if (!/^(---|\+\+\+) |^(new|deleted) file mode 100644$/.test(line))
        lines.push({ kind: "note", text: line });
    } else if (line[0] === "+") lines.push({ kind: "added", text, after: after++ });
    else if (line[0] === "-") lines.push({ kind: "removed", text, before: before++ });
    else if (line[0] === " ") lines.push({ kind: "same", text, before: before++, after: after++ });
    else lines.push({ kind: "note", text: line });
  }
  return files;
}
