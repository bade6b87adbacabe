// Adds and removes keys. The library's own `toString` keeps comments, but indents, quotes and folds all anew.
import {
  Document,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  type Pair,
  parseDocument,
  visit,
  type YAMLMap,
} from "yaml";
import { messageOf } from "../../../runtime/base/errors.ts";
import {
  type Format,
  indentAt,
  insertLines,
  type KeyPath,
  lineStart,
  nested,
  nextLineStart,
  SyntaxFault,
  splice,
} from "./splice.ts";

/** The parser takes no lone CR for a line's end. A line feed in its place keeps all offsets. */
const documentOf = (text: string): Document =>
  parseDocument(text.replace(/\r(?!\n)/g, "\n"), { merge: true, uniqueKeys: false });

const startOf = (node: unknown): number => (isNode(node) ? (node.range?.[0] ?? 0) : 0);

/** Where the last of its content ends. A block's own range also has the comments that follow it. */
function endOf(node: unknown): number {
  if (isPair(node)) return Math.max(endOf(node.key), endOf(node.value));
  if (isCollection(node) && !node.flow) return endOf(node.items.at(-1));
  return isNode(node) ? (node.range?.[1] ?? 0) : 0;
}

const pairOf = (map: unknown, name: string | undefined): Pair | undefined =>
  isMap(map) ? map.items.find(({ key }) => isScalar(key) && `${key.value}` === name) : undefined;

/** The start of the line after a pair, and after the comments that are indented beneath it. */
function lineAfter(text: string, pair: Pair): number {
  const depth = indentAt(text, startOf(pair.key)).length;
  let at = nextLineStart(text, endOf(pair) - 1);
  while (indentAt(text, at).length > depth && text[at + indentAt(text, at).length] === "#")
    at = nextLineStart(text, at);
  return at;
}

function block(value: unknown, indent: string, step: number): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, { Seq: (_, list) => void Object.assign(list, { flow: true }) });
  const options = { indent: step, lineWidth: 0, blockQuote: false, flowCollectionPadding: false };
  return document.toString(options).trimEnd().replace(/^/gm, indent);
}

function addPair(text: string, map: YAMLMap, value: unknown, step: number): string {
  const last = map.items.at(-1);
  if (last && !map.flow)
    return insertLines(text, lineAfter(text, last), block(value, indentAt(text, startOf(last.key)), step));
  const at = last ? endOf(last) : startOf(map) + 1;
  return splice(text, at, at, (last ? ", " : "") + JSON.stringify(value).slice(1, -1));
}

/** Puts a mapping where a key has nothing, `null` or `{}`. */
function fill(text: string, pair: Pair, value: unknown, step: number): string {
  const lines = block(value, indentAt(text, startOf(pair.key)) + " ".repeat(step), step);
  const longer = insertLines(text, nextLineStart(text, endOf(pair) - 1), lines);
  const [from, to] = [startOf(pair.value), endOf(pair.value)];
  return from === to ? longer : splice(longer, text.slice(0, from).trimEnd().length, to);
}

function set(text: string, path: KeyPath, value: unknown): string {
  const step = /^ {2,8}(?=[\w"'])/m.exec(text)?.[0].length ?? 2;
  let map: unknown = documentOf(text).contents;
  if (!isMap(map)) return insertLines(text, text.length, block(nested(path, value), "", step));
  for (let rest = path; isMap(map); rest = rest.slice(1)) {
    const pair = pairOf(map, rest[0]);
    if (!pair) return addPair(text, map, nested(rest, value), step);
    const inner = nested(rest.slice(1), value);
    const isEmpty = isMap(pair.value) ? pair.value.items.length === 0 : isScalar(pair.value);
    if (isEmpty && !map.flow) return fill(text, pair, inner, step);
    if (isEmpty) return splice(text, startOf(pair.value), endOf(pair.value), JSON.stringify(inner));
    map = pair.value;
  }
  return text;
}

function remove(text: string, path: KeyPath): string {
  const map = path
    .slice(0, -1)
    .reduce<unknown>((it, key) => pairOf(it, key)?.value, documentOf(text).contents);
  const pair = pairOf(map, path.at(-1));
  if (!isMap(map) || !pair) return text;
  if (!map.flow) return splice(text, lineStart(text, startOf(pair.key)), lineAfter(text, pair));
  const previous = map.items[map.items.indexOf(pair) - 1];
  if (previous) return splice(text, endOf(previous), endOf(pair));
  const comma = /^\s*,\s*/.exec(text.slice(endOf(pair)))?.[0] ?? "";
  return splice(text, startOf(pair.key), endOf(pair) + comma.length);
}

function parse(text: string): unknown {
  const document = documentOf(text);
  const [error] = document.errors;
  if (error) throw new SyntaxFault(error.linePos?.[0].line ?? 1, messageOf(error));
  return document.toJS() ?? {};
}

export const YAML_FORMAT: Format = { parse, set, remove };
