// What the editors of JSON, TOML and YAML share: each changes a span of the text, and leaves the rest as it is.

export type KeyPath = string[];

export interface Format {
  /** Throws a `SyntaxFault`. */
  parse(text: string): unknown;
  set(text: string, path: KeyPath, value: unknown): string;
  remove(text: string, path: KeyPath): string;
}

export class SyntaxFault extends Error {
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}

const lineBreakOf = (text: string): string => /\r\n?|\n/.exec(text)?.[0] ?? "\n";

/** Replaces a span. The new lines end as the text's own do. */
export const splice = (text: string, from: number, to: number, added = ""): string =>
  text.slice(0, from) + added.replaceAll("\n", lineBreakOf(text)) + text.slice(to);

export function lineStart(text: string, at: number): number {
  const before = text.slice(0, at);
  return Math.max(before.lastIndexOf("\n"), before.lastIndexOf("\r")) + 1;
}

export function nextLineStart(text: string, at: number): number {
  return at + (/^[^\r\n]*(\r\n?|\n)?/.exec(text.slice(at))?.[0].length ?? 0);
}

export const indentAt = (text: string, at: number): string =>
  /^[ \t]*/.exec(text.slice(lineStart(text, at)))?.[0] ?? "";

/** Inserts whole lines at the start of a line, or at the end of a text whose last line has no break. */
export const insertLines = (text: string, at: number, lines: string): string =>
  splice(text, at, at, lineStart(text, at) === at ? `${lines}\n` : `\n${lines}`);

/** `value` under these keys: `nested(["a", "b"], 1)` is `{ a: { b: 1 } }`. */
export const nested = (path: KeyPath, value: unknown): unknown =>
  path.reduceRight((inner, key) => ({ [key]: inner }), value);

export const valueAt = (value: unknown, path: KeyPath): unknown =>
  path.reduce((outer, key) => (Object.hasOwn(Object(outer), key) ? Object(outer)[key] : undefined), value);

/** A copy of `outer` with `value` at the path. Undefined removes what is there. */
export function withValue(outer: unknown, [key, ...rest]: KeyPath, value: unknown): unknown {
  if (key === undefined) return value;
  const inner = withValue(valueAt(outer, [key]), rest, value);
  const entries = Object.entries({ ...Object(outer), [key]: inner });
  return Object.fromEntries(entries.filter(([, it]) => it !== undefined));
}
