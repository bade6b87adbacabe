// What JSON Schema's keywords may hold, in draft-07 and later.
import { unescape as decode } from "node:querystring";
import { isObject, type JsonObject } from "../../base/json.ts";

const TYPES = ["null", "boolean", "object", "array", "number", "integer", "string"];

type Test = (value: unknown) => boolean;

const isText: Test = (value) => typeof value === "string";
const isCount: Test = (value) => Number.isInteger(value) && (value as number) >= 0;
const isType: Test = (value) => TYPES.includes(value as string);
const isSetOf = (test: Test, value: unknown): value is unknown[] =>
  Array.isArray(value) && value.every(test) && new Set(value).size === value.length;
const isFilledList: Test = (value) => Array.isArray(value) && value.length > 0;

const isSchema = (value: unknown): value is JsonObject | boolean =>
  isObject(value) || typeof value === "boolean";

const words = (text: string): string[] => text.split(" ");

export const HOLD_ONE_SCHEMA = words(
  "items additionalItems additionalProperties unevaluatedItems unevaluatedProperties propertyNames contains not if then else",
);
export const HOLD_LISTS = words("allOf anyOf oneOf prefixItems");
export const HOLD_NAMED_SCHEMAS = words("properties patternProperties dependentSchemas $defs definitions");

const EXCLUSIVE = { minimum: "exclusiveMinimum", maximum: "exclusiveMaximum" };

const RULES: [keywords: string[], Test][] = [
  [HOLD_ONE_SCHEMA, isSchema],
  [["items"], (value) => isSchema(value) || isFilledList(value)],
  [[...HOLD_LISTS, "enum"], isFilledList],
  [HOLD_NAMED_SCHEMAS, isObject],
  [words("title description format pattern $ref $id $comment"), isText],
  [words("minimum maximum exclusiveMinimum exclusiveMaximum"), Number.isFinite],
  [["multipleOf"], (value) => Number.isFinite(value) && (value as number) > 0],
  [words("minLength maxLength minItems maxItems minProperties maxProperties"), isCount],
  [words("uniqueItems readOnly writeOnly deprecated nullable"), (value) => typeof value === "boolean"],
  [["examples"], Array.isArray],
  [["required"], (value) => isSetOf(isText, value)],
  [["type"], (value) => isType(value) || (isSetOf(isType, value) && value.length > 0)],
  [["$schema"], (value) => typeof value === "string" && /draft-07|2020-12/.test(value)],
  // Validators refuse a schema that has draft-04's name for `$id`, and Ajv would answer `$async` with a promise.
  [["id", "$async"], () => false],
];
const TESTS = new Map(RULES.flatMap(([keywords, test]) => keywords.map((keyword) => [keyword, test])));

/** One level of a schema, with draft-04's bounds in today's form, and without what no draft allows. */
export function validKeywords(schema: JsonObject): JsonObject {
  const { ...keywords } = schema;
  for (const [bound, exclusive] of Object.entries(EXCLUSIVE)) {
    if (keywords[exclusive] !== true) continue;
    keywords[exclusive] = keywords[bound];
    delete keywords[bound];
  }
  return Object.fromEntries(
    Object.entries(keywords).filter(([key, value]) => TESTS.get(key)?.(value) ?? true),
  );
}

/** The schema that a `$ref` points at in `root`. Undefined if it is not there. */
export function targetOf(root: JsonObject, ref: string): JsonObject | boolean | undefined {
  if (!/^#(\/|$)/.test(ref)) return undefined;
  let node: unknown = root;
  for (const step of ref.split("/").slice(1)) {
    const key = decode(step).replaceAll("~1", "/").replaceAll("~0", "~");
    node = Object.hasOwn(Object(node), key) ? (node as JsonObject)[key] : undefined;
  }
  return isSchema(node) ? node : undefined;
}

export const mapValues = (fields: unknown, change: (value: unknown) => unknown): JsonObject =>
  Object.fromEntries(Object.entries(fields as JsonObject).map(([key, value]) => [key, change(value)]));
