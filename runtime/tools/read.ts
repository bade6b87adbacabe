import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { UserDocument } from "../config/document.ts";
import { bundleTool } from "./bundle.ts";
import { type Check, compileSchema } from "./json-schema.ts";
import { manifestSchema } from "./manifest.ts";
import { SchemaError } from "./schema-error.ts";
import { type BundledTool, type Checks, MANIFEST_FILE } from "./tool.ts";

const ENTRY_FILES = ["index.ts", "index.js"];

/** Reads and bundles the tool in a folder, running none of it. Errors name the file and line. */
export async function readTool(folder: string, home: string): Promise<BundledTool & { checks: Checks }> {
  const document = new UserDocument(join(folder, MANIFEST_FILE));
  const manifest = document.parse(manifestSchema);
  const compile = (schema: Record<string, unknown>, key: "input" | "output"): Check => {
    try {
      return compileSchema(schema, key);
    } catch (error) {
      const below = error instanceof SchemaError ? error.path : [];
      throw document.refuse([{ path: [key, ...below], message: messageOf(error) }]);
    }
  };
  const checks = {
    checkInput: compile(manifest.input, "input"),
    checkOutput: manifest.output && compile(manifest.output, "output"),
  };
  const entry = ENTRY_FILES.map((file) => join(folder, file)).find(existsSync);
  if (!entry) throw new Error(`${folder}: has no ${ENTRY_FILES.join(" or ")}`);
  return { folder, entry, manifest, checks, bundle: await bundleTool(entry, manifest, home) };
}
