import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const packageRoot = dirname(createRequire(import.meta.url).resolve("toolward/package.json"));

/** The path of a file that ships with Toolward, whether this code runs from source or from a bundle. */
export function packagePath(relative: string): string {
  return join(packageRoot, relative);
}
