// The Markdown files at the top and the pages of docs/, taken apart.
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { marked } from "marked";
import { ROOT } from "./system.ts";

function pageAt(path) {
  const tokens = [];
  marked.walkTokens(marked.lexer(readFileSync(join(ROOT, path), "utf8")), (token) => void tokens.push(token));
  const ofType = (...types) => tokens.filter(({ type }) => types.includes(type));
  return {
    path,
    /** `file` is what a comment in the block's first line calls it. */
    blocks: ofType("code").map(({ lang, text }) => ({
      lang,
      text,
      file: /^(?:#|\/\/) ([\w./-]+\.(?:ya?ml|m?[jt]s))\b/.exec(text)?.[1],
    })),
    spans: ofType("codespan").map(({ text }) => text),
    links: ofType("link", "image").map(({ href }) => href),
    /** As GitHub makes them. */
    anchors: ofType("heading").map(({ text }) =>
      text
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    ),
    firstColumn: ofType("table").flatMap(({ header, rows }) =>
      rows.map(([cell]) => ({
        heading: header[0].text,
        spans: cell.tokens.filter(({ type }) => type === "codespan").map(({ text }) => text),
      })),
    ),
  };
}

export const MANUAL = globSync(["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**/*.md"], {
  cwd: ROOT,
})
  .sort()
  .map(pageAt);

/** A shell block's commands, with continued lines joined. */
export const commandsIn = ({ text }) => text.replaceAll("\\\n", " ").split("\n");

export const shellLinesOf = ({ blocks }) => blocks.filter(({ lang }) => lang === "sh").flatMap(commandsIn);
