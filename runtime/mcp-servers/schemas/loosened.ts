// Servers write their schemas for many validators, and some use none. This keeps only what all of them read alike,
// so that a value which fails the loosened schema would fail the server's own.
import { isObject, type JsonObject } from "../../base/json.ts";
import { mapValues, targetOf, validKeywords } from "./keywords.ts";

/** `format` is not here, since it is only a note. Nor are `not` and `if`, which a looser part would make stricter. */
const KEPT = [
  ...["title", "description", "type", "enum", "const"],
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"],
  ...["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"],
];

/** Undefined for a pattern of another language's dialect. */
function portablePattern(pattern: string): string | undefined {
  try {
    new RegExp(pattern, "u");
  } catch {
    return undefined;
  }
  // In Python and others these classes cover all of Unicode, so text beyond ASCII is let through.
  return /\\[wdsb]/i.test(pattern) ? `${pattern}|[^\\x00-\\x7f]` : pattern;
}

function objectRules(keywords: JsonObject, loosen: (schema: unknown) => unknown): JsonObject {
  const { properties = {}, required, additionalProperties, patternProperties } = keywords;
  const hasDefault = (name: string): boolean => "default" in Object((properties as JsonObject)[name]);
  return {
    properties: keywords.properties && mapValues(properties, loosen),
    // zod lists a field that has a default as required, and then fills it in.
    required: (required as string[] | undefined)?.filter((name) => !hasDefault(name)),
    additionalProperties:
      additionalProperties === undefined || patternProperties ? undefined : loosen(additionalProperties),
  };
}

/** The result is valid in draft-07 and in 2020-12, and has no reference that is broken. */
export function loosened(root: JsonObject): JsonObject {
  /** What is referred to, each under its number in `$defs`. The map grows while it is read. */
  const targets = new Map<unknown, number>();

  function referenceTo(ref: string): JsonObject {
    const target = targetOf(root, ref);
    if (target === undefined) return {};
    if (!targets.has(target)) targets.set(target, targets.size);
    return { $ref: `#/$defs/${targets.get(target)}` };
  }

  function rulesOf(keywords: JsonObject): JsonObject {
    const { $ref, pattern, items, prefixItems, allOf, anyOf, oneOf } = keywords;
    if (typeof $ref === "string") return referenceTo($ref);
    const loosenAll = (list: unknown): unknown => (list as unknown[] | undefined)?.map(loosen);
    const rules = {
      ...Object.fromEntries(KEPT.map((key) => [key, keywords[key]])),
      ...objectRules(keywords, loosen),
      pattern: typeof pattern === "string" ? portablePattern(pattern) : undefined,
      items: isObject(items) && !prefixItems ? loosen(items) : undefined,
      allOf: loosenAll(allOf),
      // The branches of a `oneOf` often overlap, and more so once they are loosened.
      anyOf: loosenAll(anyOf ?? oneOf),
    };
    return Object.fromEntries(Object.entries(rules).filter(([, value]) => value !== undefined));
  }

  function loosen(schema: unknown): unknown {
    if (!isObject(schema)) return schema !== false && {};
    const rules = rulesOf(validKeywords(schema));
    if (schema.nullable !== true && schema.default !== null) return rules;
    return { anyOf: [rules, { type: "null" }] };
  }

  const top = rulesOf(validKeywords(root));
  const $defs: JsonObject = {};
  for (const [target, number] of targets) $defs[number] = loosen(target);
  return targets.size > 0 ? { ...top, $defs } : top;
}
