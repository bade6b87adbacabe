import type { ErrorObject } from "ajv";
import { quote } from "../base/errors.ts";

/** Vendors' keys and OpenAPI's notes, which check nothing by design. Ajv honours `$anchor` but does not list it. */
export const ANNOTATION = /^(x-.*|example|externalDocs|xml|discriminator|\$anchor)$/is;

/** Keywords that hold data, and those whose keys are names of the user's choosing. */
const HOLDS_DATA = /^(const|enum|default|examples|dependentRequired)$/;
const HOLDS_NAMES = /^(properties|patternProperties|\$defs|definitions|dependentSchemas|dependencies)$/;

/** What is wrong with a JSON Schema, and where in it. */
export class SchemaError extends Error {
  readonly path: string[];

  constructor(path: string[], message: string) {
    super(message);
    this.path = path;
  }

  /** From the errors of a check against the meta-schema. */
  static invalid({ instancePath = "", message, params, data }: Partial<ErrorObject> = {}): SchemaError {
    const rule = params?.allowedValues ? `must be one of ${params.allowedValues.join(", ")}` : message;
    return new SchemaError(stepsOf(instancePath), `${rule}, got ${quote(data)}`);
  }

  /** Ajv gives the place of some faults in its message, and that of an unknown keyword not at all. */
  static uncompilable(schema: object, { message, cause }: Error): SchemaError {
    const { keyword } = Object(cause) as { keyword?: string };
    const pointer = /at path "#(.*)"/.exec(message)?.[1] ?? "";
    const path = keyword === undefined ? stepsOf(decodeURIComponent(pointer)) : pathOf(keyword, schema);
    return new SchemaError(path ?? [], message.replace("strict mode: ", ""));
  }
}

function stepsOf(pointer: string): string[] {
  return pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** The first place where this word stands as a keyword. */
function pathOf(keyword: string, node: unknown, keysAreNames = false): string[] | undefined {
  if (typeof node !== "object" || node === null) return undefined;
  for (const [key, inner] of Object.entries(node)) {
    if (!keysAreNames && key === keyword) return [key];
    if (!keysAreNames && (HOLDS_DATA.test(key) || ANNOTATION.test(key))) continue;
    const below = pathOf(keyword, inner, !keysAreNames && HOLDS_NAMES.test(key));
    if (below) return [key, ...below];
  }
  return undefined;
}
