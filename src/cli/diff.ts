import { styleText } from "node:util";
import { LIMITS } from "../../runtime/base/limits.ts";
import type { ApprovalDiff, ListedFile } from "../../runtime/protocol/diffs.ts";
import { counted } from "../text/counted.ts";
import { branchLines, changedFilesIn, foldText, scopeText, withoutOldPaths } from "../text/diff.ts";
import { visibleLine, visibleText } from "../text/visible.ts";

function fileLine(file: ListedFile): string {
  const { path, change, renamed_from, changed_by_user, conflict, unresolved, too_large } = file;
  const marks = [
    conflict && "(conflict: you have since changed this, or its folder)",
    unresolved && "(unresolved: it holds the conflict markers of a merge)",
    changed_by_user && "(you changed this, and the agent has not read your change)",
    too_large && "(too large to compare here)",
  ];
  const [word, name] = renamed_from ? ["renamed", `${renamed_from} -> ${path}`] : [change, path];
  return [word.padEnd(8), visibleLine(name), ...marks.filter(Boolean)].join("  ");
}

/** Where every line of a file's hunks ends in CRLF, says so once. Mixed line endings stay, so that a change shows. */
function withoutCrlf(patch: string): string {
  const plainly = (section: string): string => {
    const start = section.indexOf("\n@@ ");
    const hunks = section.slice(start);
    const hasOtherEnding = /\n[-+ ][^\n]*(?<!\r)\n(?!\\)|\r\n\\/.test(hunks);
    if (start === -1 || hasOtherEnding || !hunks.includes("\r\n")) return section;
    return `${section.slice(0, start)}\n(these lines end in CRLF)${hunks.replaceAll("\r\n", "\n")}`;
  };
  return patch
    .split(/(?<=\n)(?=diff --git )/)
    .map(plainly)
    .join("");
}

/** The files, folds and commits, and then the patch. `command` shows this diff, and takes a path. */
export function renderDiff(diff: ApprovalDiff, command: string): string {
  const { files, folded = [], branches = [], warnings = [], patch, truncated, scope } = diff;
  const list = [
    ...withoutOldPaths(files).map(fileLine),
    ...folded.map((fold) => `folded    ${visibleLine(fold.path)}/  (${foldText(fold)})`),
    ...branches.flatMap(branchLines),
    ...warnings.map((warning) => `warning   ${visibleLine(warning)}`),
  ];
  const notes = [
    folded.length > 0 && `To look into a folded folder: ${command} FOLDER`,
    truncated &&
      `This is not all of it: ${counted(changedFilesIn(diff), "file")} changed, and the rest is too large to show. To see a part: ${command} PATH${withoutOldPaths(files).length === 1 ? " --patch" : ""}`,
    files.some((file) => file.too_large) &&
      `A file of up to ${LIMITS.patch_file_bytes / 2 ** 20} MiB is compared if you name it alone: ${command} PATH`,
  ];
  const parts = [
    scope && visibleLine(scopeText(scope)),
    list.join("\n") || "No changes.",
    withoutCrlf(patch).replace(/\n$/, ""),
    notes.filter(Boolean).join("\n"),
  ];
  return parts.filter(Boolean).join("\n\n");
}

/**
 * Colours a diff. It escapes the text first, so that the colours are the only terminal escapes in the result.
 */
export function coloured(text: string): string {
  const styleOf = (line: string) => {
    if (/^(diff --git|--- ["a/]|\+\+\+ ["b/])/.test(line)) return "bold";
    return ({ "+": "green", "-": "red", "@": "cyan" } as const)[line[0] ?? ""];
  };
  const paint = (line: string): string => {
    const style = styleOf(line);
    return style ? styleText(style, line) : line;
  };
  return visibleText(text).split("\n").map(paint).join("\n");
}
