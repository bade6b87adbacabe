// A mutant for each limit that a test crosses. The source's tables stay as they are, because tests import them and
// must keep the true values. So a limit is lifted in the built product, or where the source reads it.
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { LIMITS } from "../../runtime/base/limits.ts";
import { SANDBOX_LIMITS } from "../../sandbox/base/limits.ts";
import { LIMIT_TESTS } from "../daemon/limits/table.ts";

export const LIFTED_LIMITS = Object.entries(LIMIT_TESTS)
  .filter(([, row]) => Array.isArray(row))
  .map(([limit, [file, title, lifted = 4 * LIMITS[limit]]]) => ({
    name: `lifted ${limit}`,
    source: limit in SANDBOX_LIMITS ? "sandbox/base/limits.ts" : "runtime/base/limits.ts",
    limit,
    lifted,
    file: `test/${file}.test.ts`,
    title,
  }));

/** `[path, text]` for each bundle that holds the limit's table, with a last entry that overrides the limit. */
export function liftedBundles(root, { limit, lifted }) {
  const [secondLast, last] = Object.keys(limit in SANDBOX_LIMITS ? SANDBOX_LIMITS : LIMITS).slice(-2);
  const endOfTable = new RegExp(`\\b${secondLast}:[^,{}]+,\\s*${last}:[^,{}]+(?=})`);
  const bundles = globSync("dist/*.js", { cwd: root })
    .map((path) => [path, readFileSync(join(root, path), "utf8")])
    .filter(([, text]) => endOfTable.test(text));
  if (bundles.length === 0) throw new Error(`No bundle in dist holds the table of ${limit}.`);
  return bundles.map(([path, text]) => [path, text.replace(endOfTable, `$&,${limit}:${lifted}`)]);
}

/** `[path, text]` for each source file that reads the limit, for a test that imports the source. */
export function liftedSources(root, { limit, lifted }) {
  const reading = new RegExp(`\\w*LIMITS\\.${limit}\\b`, "g");
  return globSync("{src,runtime,sandbox}/**/*.ts", { cwd: root })
    .map((path) => [path, readFileSync(join(root, path), "utf8")])
    .filter(([, text]) => text.match(reading))
    .map(([path, text]) => [path, text.replace(reading, `${lifted}`)]);
}
