// Writes a JSON Schema as a one-line TypeScript type, for a model to read.
// What has no short form becomes `unknown`.
import type { ToolDescription } from "toolward/tool";

interface Schema {
  $ref?: string;
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
  description?: string;
}

/** Deeper types become `unknown`. This also stops a schema that refers to itself. */
const DEPTH = 6;
const PLAIN: Record<string, string> = {
  string: "string",
  number: "number",
  integer: "number",
  boolean: "boolean",
  null: "null",
};

function typeOf(schema: Schema | boolean | undefined, root: Schema, depth = 0): string {
  if (typeof schema !== "object" || schema === null || depth > DEPTH) return "unknown";
  const inner = (part: Schema | boolean | undefined): string => typeOf(part, root, depth + 1);
  if (schema.$ref)
    return inner(
      schema.$ref
        .split("/")
        .slice(1)
        .reduce((part, key) => Object(part)[key], root),
    );
  if ("const" in schema) return JSON.stringify(schema.const);
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  const {
    type = schema.properties && "object",
    properties,
    required = [],
    anyOf = schema.oneOf,
    allOf,
  } = schema;
  if (anyOf && !properties) return anyOf.map(inner).join(" | ");
  if (allOf && !properties) return allOf.map((part) => `(${inner(part)})`).join(" & ");
  if (Array.isArray(type)) return type.map((one) => inner({ ...schema, type: one })).join(" | ");
  if (type === "array") return `Array<${inner(schema.items)}>`;
  if (type !== "object") return PLAIN[type ?? ""] ?? "unknown";
  if (!properties) return `Record<string, ${inner(schema.additionalProperties)}>`;
  const fields = Object.entries(properties).map(([key, field]) => {
    const note = field?.description
      ? `/** ${field.description.replace(/\s+/g, " ").replaceAll("*/", "* /")} */ `
      : "";
    return `${note}${/^[A-Za-z_$][\w$]*$/.test(key) ? key : JSON.stringify(key)}${required.includes(key) ? "" : "?"}: ${inner(field)}`;
  });
  return fields.length > 0 ? `{ ${fields.join("; ")} }` : "{}";
}

/** Never throws, so that one server's malformed schema does not fail the whole search. */
function typeOrUnknown(schema: Schema | undefined): string {
  try {
    return schema ? typeOf(schema, schema) : "unknown";
  } catch {
    return "unknown";
  }
}

export function signatureOf({ name, runtime, input, output }: ToolDescription): string {
  const own = typeOrUnknown(output);
  const result =
    runtime === "mcp"
      ? `{ content: Array<{ type: string; text?: string }>; structuredContent?: ${own} }`
      : own;
  return `tools.call(name: ${JSON.stringify(name)}, input: ${typeOrUnknown(input)}): Promise<${result}>`;
}
