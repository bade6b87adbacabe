import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const HERE = import.meta.dirname;

/** The peers are large, so they have their own package.json, and are installed only when a benchmark needs one. */
export function requirePeer(name: string) {
  if (!existsSync(join(HERE, "node_modules", name)))
    execFileSync("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund"], {
      cwd: HERE,
      stdio: [0, 2, 2],
    });
  return createRequire(import.meta.url)(name);
}
