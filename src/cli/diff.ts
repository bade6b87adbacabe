import { styleText } from "node:util";
import type { DiffView } from "../../runtime/protocol/diffs.ts";
import { visibleLine, visibleText } from "../text/visible.ts";

/** The list of files, then the patch. */
export function renderDiff({ files, file_count, patch, truncated }: DiffView): string {
  if (file_count === 0) return "No changes.";
  const list = files
    .map(({ path, change, changed_by_user, conflict }) => {
      const marks = [
        conflict && "(conflict: you have since changed this, or its folder)",
        changed_by_user && "(you changed this, and the agent has not read your change)",
      ];
      return [change.padEnd(8), visibleLine(path), ...marks.filter(Boolean)].join("  ");
    })
    .join("\n");
  const cut = truncated
    ? `\nThis is not all of it: ${file_count} paths change, and the rest is too large to show. To see a part: toolward plan diff PLAN PATH`
    : "";
  return `${list}\n\n${patch.replace(/\n$/, "")}${cut}`;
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
