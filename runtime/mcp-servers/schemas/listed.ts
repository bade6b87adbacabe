// A server's schemas as agents are given them. An MCP client refuses all tools if it cannot read one's schema.
import { isDeepStrictEqual } from "node:util";
import { isObject, type JsonObject } from "../../base/json.ts";
import {
  HOLD_LISTS,
  HOLD_NAMED_SCHEMAS,
  HOLD_ONE_SCHEMA,
  mapValues,
  targetOf,
  validKeywords,
} from "./keywords.ts";
import { loosened } from "./loosened.ts";

/** Keywords that validators read in different ways, or that they keep from one schema to the next. */
const READ_DIFFERENTLY = /"(format|pattern|\$id)":"|"(patternProperties|nullable)":/;

/** Leaves a valid schema as it is. */
function mended(root: JsonObject, schema: unknown): unknown {
  if (!isObject(schema)) return typeof schema === "boolean" ? schema : {};
  const mend = (inner: unknown): unknown => mended(root, inner);
  const keywords = validKeywords(schema);
  const { $ref } = keywords;
  if (typeof $ref === "string" && targetOf(root, $ref) === undefined) delete keywords.$ref;
  for (const [key, value] of Object.entries(keywords)) {
    if (HOLD_NAMED_SCHEMAS.includes(key)) keywords[key] = mapValues(value, mend);
    else if (HOLD_LISTS.includes(key) || HOLD_ONE_SCHEMA.includes(key))
      keywords[key] = Array.isArray(value) ? value.map(mend) : mend(value);
  }
  return keywords;
}

export function listedInput(schema: unknown): JsonObject {
  const input = isObject(schema) ? (mended(schema, schema) as JsonObject) : {};
  // Older clients take only objects as the schemas of a tool's arguments.
  const asObject = (it: unknown): unknown => (it === true ? {} : it === false ? { not: {} } : it);
  return {
    ...input,
    type: "object",
    ...(input.properties ? { properties: mapValues(input.properties, asObject) } : {}),
  };
}

/** Clients check each result against it, when the call has already taken effect. So on doubt it is loosened. */
export function listedOutput(schema: unknown): JsonObject | undefined {
  if (!isObject(schema)) return undefined;
  const isPlain =
    !READ_DIFFERENTLY.test(JSON.stringify(schema)) && isDeepStrictEqual(mended(schema, schema), schema);
  return isPlain ? schema : loosened(schema);
}
