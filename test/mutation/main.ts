// `npm run mutate [PATTERN] [--copies N] [--slice I/N] [--results FILE]`: disables each check of the gate, and lifts
// each limit, in a copy of the project, and expects a test to fail.
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { LIFTED_LIMITS } from "./lifted-limits.ts";
import { MUTANTS, mutate } from "./mutants.ts";
import { ProjectCopy, ROOT } from "./project-copy.ts";

const VERDICTS = { "failed an assertion": "caught", passed: "SURVIVED" };

const rowOf = (name, file, verdict) => `| ${name.padEnd(46)} | ${file.padEnd(46)} | ${verdict} |`;

/** A slice is every Nth test file, with all of its mutants. */
function choose(pattern, slice) {
  const [, index, count] = (/^(\d+)\/(\d+)$/.exec(slice) ?? []).map(Number);
  if (!(index >= 1 && index <= count)) throw new Error(`A slice is written like 2/4, and not ${slice}.`);
  // Limits come first, since they need the build that the unmutated tests have just used.
  const matching = [...LIFTED_LIMITS, ...MUTANTS].filter(({ name, source, file }) =>
    [name, source, file].some((it) => pattern.test(it)),
  );
  if (matching.length === 0) throw new Error(`No mutant's name, source or test file matches ${pattern}.`);
  const files = [...new Set(matching.map(({ file }) => file))];
  return matching.filter(({ file }) => files.indexOf(file) % count === index - 1);
}

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: {
    copies: { type: "string", default: "2" },
    slice: { type: "string", default: "1/1" },
    results: { type: "string" },
  },
});
const chosen = choose(new RegExp(positionals[0] ?? ""), values.slice);
for (const mutant of chosen.filter(({ limit }) => !limit))
  mutate(fs.readFileSync(join(ROOT, mutant.source), "utf8"), mutant);

const earlier = values.results ? fs.readFileSync(values.results, { encoding: "utf8", flag: "a+" }) : "";
const left = chosen.filter(({ name, file }) => !earlier.includes(rowOf(name, file, "caught")));
// The files with the most mutants start first, so that no copy is left alone with one at the end.
const waiting = [...Map.groupBy(left, ({ file }) => file)]
  .sort(([, a], [, b]) => b.length - a.length)
  .values();
let caught = chosen.length - left.length;

async function workThrough(copy) {
  for (const [file, mutants] of waiting) {
    const unmutated = await copy.outcomes(file, [...new Set(mutants.map(({ title }) => title))]);
    for (const mutant of mutants) {
      const before = unmutated.get(mutant.title);
      const outcome = before === "passed" ? await copy.outcomeWith(mutant) : `unmutated, it ${before}`;
      const verdict = VERDICTS[outcome] ?? `ERROR: ${outcome}`;
      if (verdict === "caught") caught++;
      const row = rowOf(mutant.name, file, verdict);
      console.log(row);
      if (values.results) fs.appendFileSync(values.results, `${row}\n`);
    }
  }
}

const stop = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stop.abort());
using folder = fs.mkdtempDisposableSync(join(tmpdir(), "toolward-mutants-"));
console.log(`${rowOf("check", "test", "result")}\n|---|---|---|`);
const ends = await Promise.allSettled(
  Array.from({ length: Number(values.copies) }, () => workThrough(new ProjectCopy(folder.path, stop.signal))),
);
for (const { reason } of ends) if (reason && !stop.signal.aborted) console.error(reason);
console.log(`\n${caught} of ${chosen.length} mutants were caught.`);
process.exitCode = caught === chosen.length ? 0 : 1;
