// The tools in tools/. They are read as a user's are, but once, when Toolward is built.
import { readFileSync } from "node:fs";
import { packagePath } from "../../sandbox/base/package-path.ts";
import { lazyCheck } from "./json-schema.ts";
import { type BundledTool, type LoadedTool, makeTool } from "./tool.ts";

export function builtInTools(): LoadedTool[] {
  const stored = JSON.parse(readFileSync(packagePath("dist/tools.json"), "utf8")) as BundledTool[];
  return stored.map(({ folder, entry, manifest, bundle }) => ({
    // They are never loaded again, so no source of theirs is watched.
    ...makeTool(
      {
        folder: packagePath(folder),
        entry: packagePath(entry),
        manifest,
        bundle: { ...bundle, sources: [] },
      },
      {
        checkInput: lazyCheck(manifest.input, "input"),
        checkOutput: manifest.output && lazyCheck(manifest.output, "output"),
      },
    ),
    // A place in Toolward's own source is of no use to an agent.
    locate: ({ stack: _, ...failure }) => failure,
  }));
}
