// Reads a client's set-up from docs/guide/mcp-clients.md, so that the tests can hold `toolward init` and the clients to it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { marked } from "marked";
import { ROOT } from "../support/system.ts";

const PAGE = marked.lexer(readFileSync(join(ROOT, "docs/guide/mcp-clients.md"), "utf8"));
const spansIn = ({ tokens }) => tokens.filter(({ type }) => type === "codespan").map(({ text }) => text);

/**
 * - `files`: by path, each block after a paragraph that begins "In `PATH`";
 * - `command`: the shell block;
 * - `ownTools(model)`: the names in the first column of the section's table. If the table has a column for
 *   models, only those of rows that name this model or "all".
 */
export function documentedSetup(section) {
  const rest = PAGE.slice(PAGE.findIndex(({ type, text }) => type === "heading" && text === section) + 1);
  const end = rest.findIndex(({ type }) => type === "heading");
  const tokens = rest.slice(0, end).filter(({ type }) => type !== "space");
  const files = tokens.flatMap(({ type, text }, index) => {
    const path = type === "code" && /^In `(.+?)`/.exec(tokens[index - 1].text)?.[1];
    return path ? [[path, `${text}\n`]] : [];
  });
  return {
    files: Object.fromEntries(files),
    command: tokens.find(({ lang }) => lang === "sh")?.text,
    ownTools: (model) =>
      tokens
        .flatMap(({ rows = [] }) => rows)
        .filter(([, models]) => !model || [model, "all"].includes(models.text))
        .flatMap(([names]) => spansIn(names)),
  };
}
