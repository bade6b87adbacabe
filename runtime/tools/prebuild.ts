// A step of the build, which may run under an older Node.
import { join, relative } from "node:path";
import { readTool } from "./read.ts";
import { toolFoldersIn } from "./registry.ts";
import type { BundledTool } from "./tool.ts";

/** The built-in tools, with every path relative to the package. */
export function prebuildTools(root: string): Promise<BundledTool[]> {
  const inPackage = (path: string): string => relative(root, path);
  return Promise.all(
    toolFoldersIn(join(root, "tools")).map(async (folder) => {
      // `readTool` refuses imports from the home. A build has no home, so it names a folder that no tool imports from.
      const { entry, manifest, bundle } = await readTool(folder, join(root, "dist"));
      return {
        folder: inPackage(folder),
        entry: inPackage(entry),
        manifest,
        bundle: { ...bundle, sources: bundle.sources.map(inPackage) },
      };
    }),
  );
}
