// JSON with comments and trailing commas. jsonc-parser's own `modify` formats the lines around a change anew.
import { createScanner, getNodeValue, type Node, parseTree, printParseErrorCode, visit } from "jsonc-parser";
import { LIMITS } from "../../../runtime/base/limits.ts";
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

const OPTIONS = { allowTrailingComma: true, allowEmptyContent: true };

const endOf = ({ offset, length }: Node): number => offset + length;
const treeOf = (text: string): Node | undefined => parseTree(text, [], OPTIONS);

/** Of two equal keys, the last counts. */
const propertyOf = (object: Node | undefined, key: string | undefined): Node | undefined =>
  object?.type === "object" ? object.children?.findLast((it) => it.children?.[0]?.value === key) : undefined;

function parse(text: string): unknown {
  let depth = 0;
  const onBegin = (_: number, __: number, line: number): void => {
    if (++depth > LIMITS.json_depth)
      throw new SyntaxFault(line + 1, `nested more than ${LIMITS.json_depth} levels deep`);
  };
  const onEnd = (): void => void depth--;
  visit(
    text,
    {
      onObjectBegin: onBegin,
      onArrayBegin: onBegin,
      onObjectEnd: onEnd,
      onArrayEnd: onEnd,
      onError(code, _, __, line) {
        throw new SyntaxFault(line + 1, `not valid JSON (${printParseErrorCode(code)})`);
      },
    },
    OPTIONS,
  );
  const tree = treeOf(text);
  return tree ? getNodeValue(tree) : {};
}

/** Objects have a line for each key, and lists stay on one line. */
function written(value: unknown, indent: string, step: string): string {
  if (Array.isArray(value)) return `[${value.map((item) => JSON.stringify(item)).join(", ")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const lines = Object.entries(value).map(([key, inner]) => property(key, inner, indent + step, step));
  return `{\n${lines.join(",\n")}\n${indent}}`;
}

const property = (key: string, value: unknown, indent: string, step: string): string =>
  `${indent}${JSON.stringify(key)}: ${written(value, indent, step)}`;

/** The new key comes first, where no other line needs a comma added. */
function addProperty(text: string, object: Node, key: string, value: unknown, step: string): string {
  const [first] = object.children ?? [];
  const inside = object.offset + 1;
  const outer = indentAt(text, object.offset);
  const restOfLine = text.slice(inside, nextLineStart(text, inside));
  const opensLine = /^\s*(\/\/.*\s*)?$/.test(restOfLine);
  if (!opensLine && first)
    return splice(text, inside, inside, `${JSON.stringify(key)}: ${JSON.stringify(value)},`);
  const lines = property(key, value, first ? indentAt(text, first.offset) : outer + step, step);
  return opensLine
    ? insertLines(text, inside + restOfLine.length, first ? `${lines},` : lines)
    : splice(text, inside, inside, `\n${lines}\n${outer}`);
}

function set(text: string, path: KeyPath, value: unknown): string {
  const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  let node = treeOf(text);
  if (!node) return insertLines(text, text.length, written(nested(path, value), "", step));
  let rest = path;
  for (; node.type === "object" && rest[0] !== undefined; rest = rest.slice(1)) {
    const inner: Node | undefined = propertyOf(node, rest[0])?.children?.[1];
    if (!inner) return addProperty(text, node, rest[0], nested(rest.slice(1), value), step);
    node = inner;
  }
  const replacement = written(nested(rest, value), indentAt(text, node.offset), step);
  return splice(text, node.offset, endOf(node), replacement);
}

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/** Removes a span, and its line if nothing else is on it. */
function cut(text: string, from: number, to: number): string {
  const [start, end] = [lineStart(text, from), nextLineStart(text, to)];
  const isAlone = (text.slice(start, from) + text.slice(to, end)).trim() === "";
  return isAlone ? splice(text, start, end) : splice(text, from, to);
}

function remove(text: string, path: KeyPath): string {
  const object = path.slice(0, -1).reduce((node, key) => propertyOf(node, key)?.children?.[1], treeOf(text));
  const removed = propertyOf(object, path.at(-1));
  if (!object?.children || !removed) return text;
  const own = commaAfter(text, removed);
  if (own !== undefined) return cut(cut(text, own, own + 1), removed.offset, endOf(removed));
  const previous = object.children.at(-2);
  const comma = previous && commaAfter(text, previous);
  const shorter = cut(text, removed.offset, endOf(removed));
  return comma === undefined ? shorter : splice(shorter, comma, comma + 1);
}

export const JSON_FORMAT: Format = { parse, set, remove };
