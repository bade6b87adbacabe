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
const RENAME = "rename to ";

/** A `diff --git` header names the path twice, unless the file is renamed. */
const pathIn = (header: string): string =>
  unquoted(header.slice(HEADER.length, (HEADER.length + header.length - 1) / 2)).slice("a/".length);

/** A quoted path has its unusual bytes in octal. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  const bytes = name
    .slice(1, -1)
    .replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(Number(`0o${octal}`)));
  return new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
}

/** The new path, if the header at `index` starts a rename. Only a change of mode can stand before it. */
function newPathAfter(lines: string[], index: number): string | undefined {
  const at = index + (lines[index + 1]?.startsWith("old mode ") ? 3 : 1);
  return lines[at]?.startsWith("rename from ")
    ? unquoted(lines[at + 1]?.slice(RENAME.length) ?? "")
    : undefined;
}

export function parsePatch(patch: string): PatchFile[] {
  const files: PatchFile[] = [];
  let [before, after, isInHunk] = [0, 0, false];
  // Only "\n" ends a line: a file's other line breaks must not be able to start a header.
  const all = patch.split("\n").slice(0, -1);
  for (const [index, line] of all.entries()) {
    const lines = files.at(-1)?.lines ?? [];
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (line.startsWith(HEADER)) {
      isInHunk = false;
      const path = newPathAfter(all, index) ?? pathIn(line);
      // A path that changes type, such as from a file to a link, has two sections.
      if (files.at(-1)?.path !== path) files.push({ path, lines: [] });
    } else if (hunk) {
      [before, after, isInHunk] = [Number(hunk[1]), Number(hunk[2]), true];
      lines.push({ kind: "note", text: line });
    } else if (!isInHunk) {
      if (!/^(---|\+\+\+|rename) |^(new|deleted) file mode 100644$/.test(line))
        lines.push({ kind: "note", text: line });
    } else if (line[0] === "+") lines.push({ kind: "added", text, after: after++ });
    else if (line[0] === "-") lines.push({ kind: "removed", text, before: before++ });
    else if (line[0] === " ") lines.push({ kind: "same", text, before: before++, after: after++ });
    else lines.push({ kind: "note", text: line });
  }
  return files;
}
