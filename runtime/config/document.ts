import { readFileSync, statSync } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  type Scalar,
  visit,
  type YAMLMap,
} from "yaml";
import type { z } from "zod";
import { describeFault, type Fault, messageOf, RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { faultsOf, isTooDeep } from "../base/validation.ts";

/** A YAML or JSON file that a user wrote, which can say on which line a fault lies. */
export class UserDocument {
  readonly value: unknown;
  readonly #file: string;
  readonly #lines = new LineCounter();
  readonly #document: Document;

  constructor(file: string) {
    this.#file = file;
    const options = {
      lineCounter: this.#lines,
      prettyErrors: false,
      merge: true,
      // The parser's own check for duplicate keys takes quadratic time, so they are checked below.
      uniqueKeys: false,
      logLevel: "error",
    } as const;
    this.#document = parseDocument(readText(file), options);
    const [problem] = [...this.#document.errors, ...this.#document.warnings];
    if (problem) throw this.#error([`${this.#place(problem.pos[0])} ${adviceFor(problem)}`]);
    const firstAlias = this.#checkNodes();
    try {
      this.value = this.#document.toJS() ?? {};
      if (isTooDeep(this.value)) throw new Error(TOO_DEEP);
    } catch (error) {
      throw this.#error([`${this.#place(firstAlias?.range?.[0] ?? 0)} ${messageOf(error)}`]);
    }
  }

  parse<Schema extends z.ZodType>(schema: Schema): z.output<Schema> {
    const result = schema.safeParse(this.value);
    if (!result.success) throw this.refuse(faultsOf(schema, this.value));
    return result.data;
  }

  refuse(faults: Fault[]): RequestError {
    return this.#error(
      faults.map((fault) => `${this.#place(this.#offsetOf(fault.path))} ${describeFault(fault)}`),
    );
  }

  /** Returns the first alias, because any error after this check comes from expanding aliases. */
  #checkNodes(): Node | undefined {
    const anchors = new Set<string>();
    const aliases: Node[] = [];
    const refuse = (node: Node, why: string): RequestError =>
      this.#error([`${this.#place(node.range?.[0] ?? 0)} ${why}`]);
    visit(this.#document, {
      Node: (_, node, above) => {
        const mistake = mistakeIn(node, anchors);
        if (mistake) throw refuse(node, mistake);
        if (isCollection(node) && above.filter(isCollection).length >= LIMITS.json_depth)
          throw refuse(node, TOO_DEEP);
        if (isAlias(node) && aliases.push(node) > LIMITS.document_aliases)
          throw refuse(node, `there are more than ${LIMITS.document_aliases} aliases`);
        const repeated = isMap(node) && repeatedKeyIn(node);
        if (repeated) throw refuse(repeated, "this key is given twice");
        if (node.anchor) anchors.add(node.anchor);
      },
    });
    return aliases[0];
  }

  #error(lines: string[]): RequestError {
    return new RequestError("invalid_params", lines.join("\n"));
  }

  #place(offset: number): string {
    return `${this.#file}:${Math.max(1, this.#lines.linePos(offset).line)}:`;
  }

  /** Where the path's key is written or, if it is missing, the nearest key above it. */
  #offsetOf(path: Fault["path"]): number {
    let node: unknown = this.#document.contents;
    let offset = 0;
    for (const step of path) {
      const pair = isMap(node)
        ? node.items.find(({ key }) => isScalar(key) && `${key.value}` === step)
        : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const written = pair?.key ?? node;
      if (isNode(written)) offset = written.range?.[0] ?? offset;
    }
    return offset;
  }
}

export function readText(file: string): string {
  try {
    if (statSync(file).size > LIMITS.document_bytes)
      throw new Error(`it is larger than ${LIMITS.document_bytes} bytes`);
    // The web's decoding: UTF-8, or UTF-16 where a byte-order mark says so, as PowerShell saves it.
    const text = legacyHookDecode(readFileSync(file));
    // The parser takes no lone CR for a line's end, so a comment would swallow the settings after it.
    return text.replace(/\r\n?/g, "\n");
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === "ENOENT";
    throw new RequestError("invalid_params", `${file}: ${isMissing ? "no such file" : messageOf(error)}`);
  }
}

const NEEDS_QUOTES = "a value that starts with * or ! needs quotes";
const TOO_DEEP = `nested more than ${LIMITS.json_depth} levels deep`;

function repeatedKeyIn({ items }: YAMLMap): Node | undefined {
  const seen = new Set<unknown>();
  // 1 and "1" are one key of an object. Each merge key is a symbol of its own.
  const isRepeated = ({ value }: Scalar): boolean =>
    seen.size === seen.add(typeof value === "symbol" ? value : `${value}`).size;
  return items.map(({ key }) => key).find((key): key is Scalar => isScalar(key) && isRepeated(key));
}

/** Finds values that are valid YAML, but that a user cannot have meant. */
function mistakeIn(node: Node, anchors: Set<string>): string | undefined {
  if (isAlias(node)) return anchors.has(node.source) ? undefined : NEEDS_QUOTES;
  // A lone ! is a tag, so `when: ! has(input.id)` would lose its negation.
  if (node.tag === "!") return NEEDS_QUOTES;
  // JSON would carry these to the daemon as null, which for a cap means none.
  if (isScalar(node) && typeof node.value === "number" && !Number.isFinite(node.value))
    return `${node.source} is not a finite number`;
  return undefined;
}

function adviceFor({ code, message }: { code: string; message: string }): string {
  if (code === "MULTIPLE_DOCS") return "a second document starts here; keep one to a file";
  if (code === "MULTILINE_IMPLICIT_KEY")
    return 'expected "key: value", with a plain space after the colon; a comment starts with #';
  if (code === "RESOURCE_EXHAUSTION") return TOO_DEEP;
  return code === "BAD_ALIAS" || code === "TAG_RESOLVE_FAILED" ? `${message}; ${NEEDS_QUOTES}` : message;
}
