import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { LIMIT_TESTS } from "../../daemon/limits/table.ts";
import { ROOT } from "../../support/system.ts";

test("every entry of the table of limits is read by the source", () => {
  const sources = globSync("{src,runtime,sandbox}/**/*.{ts,tsx}", { cwd: ROOT })
    .map((path) => readFileSync(join(ROOT, path), "utf8"))
    .join("\n");
  const reads = sources.matchAll(/LIMITS\.(\w+)|\{([\w\s,]+)\} = \w*LIMITS\b/g);
  const used = new Set(reads.flatMap(([, one, several]) => (one ?? several).match(/\w+/g)));
  expect(Object.keys(LIMITS).filter((name) => !used.has(name))).toEqual([]);
});

// mutation/mutants.test.ts checks that the test which each row names exists.
test("every limit has a row that names the test which crosses it, or says why none does", () => {
  expect(Object.keys(LIMIT_TESTS).sort()).toEqual(Object.keys(LIMITS).sort());
});
