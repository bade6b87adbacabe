// `npm run mutate` is too slow for every change. This keeps its table true to the source in between.
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { ROOT } from "../support/system.ts";
import { LIFTED_LIMITS, liftedBundles } from "./lifted-limits.ts";
import { MUTANTS, mutate } from "./mutants.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");

test("every mutant still applies, compiles, and names a test that exists", () => {
  for (const mutant of MUTANTS) {
    expect.soft(() => transformSync(mutate(read(mutant.source), mutant), { loader: "ts" })).not.toThrow();
    expect.soft(read(mutant.file).split(`test("${mutant.title}`), mutant.title).toHaveLength(2);
  }
});

test("no two mutants of a test file have one name, by which a stopped run goes on", () => {
  const rows = MUTANTS.map(({ name, file }) => `${name} in ${file}`);
  expect(rows.filter((row, index) => rows.indexOf(row) !== index)).toEqual([]);
});

test("every refusal code, every rule that asks and every grant has a mutant", () => {
  const sources = globSync("runtime/{policy/*,broker/*,plans/*,gate/*}.ts", { cwd: ROOT })
    .map(read)
    .join("\n");
  const found = sources.matchAll(/(?:\bcode: |\brule: |\brefused?\(\s*|GrantError\(\s*)"([\w.]+)"/g);
  const checks = new Set(found.map(([, name]) => name));
  expect(checks.size).toBeGreaterThan(30);
  const named = new Set(MUTANTS.flatMap(({ name }) => name.split(" ")));
  expect([...checks.difference(named)]).toEqual([]);
});

test("every limit's row names a test that exists, and both tables of limits can be edited in the build", () => {
  for (const { file, title } of LIFTED_LIMITS)
    expect.soft(read(file).split(`test("${title}`), title).toHaveLength(2);
  for (const [mutant] of Map.groupBy(LIFTED_LIMITS, ({ source }) => source).values())
    expect(() => liftedBundles(ROOT, mutant)).not.toThrow();
});
