import { parse as parseValue, TomlError } from "smol-toml";
import { type AST, parseTOML } from "toml-eslint-parser";
import { isObject } from "../../../runtime/base/json.ts";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { firstLine } from "../../../sandbox/base/first-line.ts";
import {
  type Format,
  indentAt,
  insertLines,
  type KeyPath,
  lineStart,
  nextLineStart,
  SyntaxFault,
  splice,
  valueAt,
  withValue,
} from "./splice.ts";

/** The keys above the first header, or a header and its keys. */
interface Table {
  path: KeyPath;
  header?: AST.TOMLTable;
  pairs: { path: KeyPath; node: AST.TOMLKeyValue }[];
}

const startsWith = (path: KeyPath, start: KeyPath): boolean => start.every((key, at) => key === path[at]);

function parse(text: string): unknown {
  try {
    return parseValue(text, { maxDepth: LIMITS.json_depth, integersAsBigInt: "asNeeded" });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const why = firstLine(error.message).replace("Invalid TOML document: ", "");
    throw new SyntaxFault(error.line, `not valid TOML (${why})`);
  }
}

function tablesOf(text: string): Table[] {
  const { body } = parseTOML(text, { tomlVersion: "1.1" }).body[0];
  const table = (path: KeyPath, nodes: AST.TOMLKeyValue[], header?: AST.TOMLTable): Table => ({
    path,
    header,
    pairs: nodes.map((node) => ({
      node,
      path: [...path, ...node.key.keys.map((key) => (key.type === "TOMLBare" ? key.name : key.value))],
    })),
  });
  const top = body.filter((node) => node.type === "TOMLKeyValue");
  const headers = body.filter((node) => node.type === "TOMLTable");
  return [table([], top), ...headers.map((it) => table(it.resolvedKey.map(String), it.body, it))];
}

const dotted = (path: KeyPath): string =>
  path.map((key) => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key))).join(".");

function written(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(written).join(", ")}]`;
  if (!isObject(value)) return typeof value === "string" ? JSON.stringify(value) : String(value);
  return `{ ${Object.entries(value)
    .map(([key, inner]) => `${dotted([key])} = ${written(inner)}`)
    .join(", ")} }`;
}

/** Writes anew the value that holds the path: its own, or an inline table above it. */
function rewrite(text: string, tables: Table[], path: KeyPath, value: unknown): string | undefined {
  const pair = tables.flatMap(({ pairs }) => pairs).find((it) => startsWith(path, it.path));
  if (!pair) return undefined;
  const whole = withValue(valueAt(parse(text), pair.path), path.slice(pair.path.length), value);
  return whole === undefined ? undefined : splice(text, ...pair.node.value.range, written(whole));
}

function set(text: string, path: KeyPath, value: unknown): string {
  const tables = tablesOf(text);
  const rewritten = rewrite(text, tables, path, value);
  if (rewritten !== undefined) return rewritten;
  if (isObject(value))
    return Object.entries(value).reduce((all, [key, inner]) => set(all, [...path, key], inner), text);
  const parent = path.slice(0, -1);
  // A table that dotted keys have made can have no header, so the new key is dotted too.
  const table = tables.findLast(
    (it) =>
      startsWith(parent, it.path) &&
      (it.path.length === parent.length || it.pairs.some((pair) => startsWith(pair.path, parent))),
  );
  const line = `${dotted(path.slice(table?.path.length ?? -1))} = ${written(value)}`;
  if (!table) return insertLines(text, text.length, `${text.trim() ? "\n" : ""}[${dotted(parent)}]\n${line}`);
  const last = table.pairs.at(-1)?.node ?? table.header;
  if (!last) return insertLines(text, 0, /^[^\r\n]/.test(text) ? `${line}\n` : line);
  return insertLines(text, nextLineStart(text, last.range[1]), indentAt(text, last.range[0]) + line);
}

function remove(text: string, path: KeyPath): string {
  const tables = tablesOf(text);
  const nodes = tables.flatMap<AST.TOMLNode>(({ path: own, header, pairs }) =>
    header && startsWith(own, path)
      ? [header]
      : pairs.filter((pair) => startsWith(pair.path, path)).map(({ node }) => node),
  );
  if (nodes.length === 0) return rewrite(text, tables, path, undefined) ?? text;
  return nodes.reduceRight((rest, { type, range: [from, to] }) => {
    const start = lineStart(rest, from);
    const emptyLine = type === "TOMLTable" ? /(?<=\n)\r?\n$/.exec(rest.slice(0, start)) : null;
    return splice(rest, emptyLine?.index ?? start, nextLineStart(rest, to));
  }, text);
}

export const TOML_FORMAT: Format = { parse, set, remove };
