// `npm run generate`: writes the files of docs/ that follow from the source. A test holds them current.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { LIMITS } from "../runtime/base/limits.ts";
import { configSchema } from "../runtime/config/config.ts";
import { automationProfileSchema, safetyProfileSchema } from "../runtime/policy/profile.ts";
import { EVENTS } from "../runtime/protocol/events.ts";
import { METHODS } from "../runtime/protocol/methods.ts";
import * as shapes from "../runtime/protocol/shapes.ts";
import { manifestSchema } from "../runtime/tools/manifest.ts";

const FILE_SCHEMAS = {
  "automation-profile": automationProfileSchema,
  "safety-profile": safetyProfileSchema,
  tool: manifestSchema,
  config: configSchema,
};

const NAMED_SHAPES = Object.entries(shapes).sort(([a], [b]) => a.localeCompare(b, "en"));

function keysOf(schema: z.ZodType): string {
  const fields = Object.entries((schema as z.ZodObject).shape);
  const keys = fields.map(([key, field]) =>
    field.safeParse(undefined).success && !(field instanceof z.ZodUnknown) ? `${key}?` : key,
  );
  return keys.length > 0 ? `\`${keys.join(" ")}\`` : "";
}

function methodReference(): string {
  const rows = Object.entries(METHODS).map(([name, { role, summary, params, result }]) => {
    const [shape] = NAMED_SHAPES.find(([, schema]) => schema === result) ?? [];
    return `| \`${name}\`${role === "operator" ? " (operator)" : ""} | ${keysOf(params)} | ${shape ?? keysOf(result)} | ${summary} |`;
  });
  const objects = NAMED_SHAPES.filter(([, schema]) => schema instanceof z.ZodObject);
  return `# Methods

<!-- Written by \`npm run generate\` from runtime/protocol/. -->

[The protocol](protocol.md) says how to connect. A \`?\` marks what may be left out.

| method | params | result | what it does |
|---|---|---|---|
${rows.join("\n")}

## Objects

| object | fields |
|---|---|
${objects.map(([name, schema]) => `| ${name} | ${keysOf(schema)} |`).join("\n")}
`;
}

function eventReference(): string {
  const rows = Object.entries(EVENTS).map(
    ([type, { meaning, context }]) =>
      `| \`${type}\` | ${meaning} | ${context?.replace(/\w+/g, "`$&`") ?? ""} |`,
  );
  return `# Events

<!-- Written by \`npm run generate\` from runtime/protocol/events.ts. -->

These are the types of event in [the audit log](audit.md). An event's \`context\` has those of the listed keys that apply to it.

| type | meaning | context |
|---|---|---|
${rows.join("\n")}
`;
}

function limitsTable(): string {
  const sources = ["runtime", "sandbox"].map((folder) =>
    readFileSync(join(import.meta.dirname, "..", folder, "base/limits.ts"), "utf8"),
  );
  const notes = new Map(
    sources
      .join("")
      .matchAll(/^ {2}(\w+):.*\/\/ (.*)$/gm)
      .map(([, name, note]) => [name, note]),
  );
  const shown = (name: string, value: number): string => {
    if (!name.includes("bytes") || value % 1024 !== 0) return value.toLocaleString("en");
    return value % 2 ** 20 === 0 ? `${value / 2 ** 20} MiB` : `${value / 1024} KiB`;
  };
  const rows = Object.entries(LIMITS).map(
    ([name, value]) => `| \`${name}\` | ${shown(name, value)} | ${notes.get(name)} |`,
  );
  return `# Limits

<!-- Written by \`npm run generate\` from runtime/base/limits.ts and sandbox/base/limits.ts. -->

These are fixed. Those that can be set are in [the config](config.md) and in [a tool's manifest](../guide/tools.md).
Sessions, ended plans and jobs, labels, keys and events are rows on disk, and their number has no bound. A connection has one subscription.

| limit | value | what it bounds, and what happens past it |
|---|---|---|
${rows.sort().join("\n")}
`;
}

/** By path under docs/. */
export function generatedFiles(): Record<string, string> {
  const schemas = Object.entries(FILE_SCHEMAS).map(([name, schema]) => [
    `schemas/${name}.json`,
    `${JSON.stringify(z.toJSONSchema(schema, { io: "input", target: "draft-7" }), null, 2)}\n`,
  ]);
  return {
    ...Object.fromEntries(schemas),
    "reference/methods.md": methodReference(),
    "reference/events.md": eventReference(),
    "reference/limits.md": limitsTable(),
  };
}

if (import.meta.main) {
  for (const [path, content] of Object.entries(generatedFiles())) {
    mkdirSync(dirname(join(import.meta.dirname, path)), { recursive: true });
    writeFileSync(join(import.meta.dirname, path), content);
  }
}
