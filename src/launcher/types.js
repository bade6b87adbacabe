import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { checkoutEnv, root } from "./checkout.js";

const FOLDER = join(root, "dist/types");
const ENTRIES = ["src/client/index.d.ts", "src/tool.d.ts"].map((file) => join(FOLDER, file));

/** Writes the declarations of `toolward/client` and `toolward/tool`. */
export function emitTypes() {
  tsc("-p", "tsconfig.types.json");
  // tsc emits a declaration for every imported file. Keep only those that the two entry points refer to.
  const listing = tsc("--ignoreConfig", "--listFilesOnly", "--module", "nodenext", ...ENTRIES);
  const needed = new Set(listing.split("\n").map((file) => resolve(root, file)));
  for (const name of readdirSync(FOLDER, { recursive: true, encoding: "utf8" })) {
    if (name.endsWith(".d.ts") && !needed.has(join(FOLDER, name))) rmSync(join(FOLDER, name));
  }
}

/** @param {string[]} args */
function tsc(...args) {
  return execFileSync("tsc", args, { cwd: root, env: checkoutEnv(), encoding: "utf8" });
}
