// `npm run mutate [PATTERN] [--copies N]`: disables each check of the gate, and lifts each limit, in a copy
// of the project, and expects a test to fail.
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { LIFTED_LIMITS, liftedBundles } from "./lifted-limits.ts";
import { MUTANTS, mutate } from "./mutants.ts";

const ROOT = join(import.meta.dirname, "../..");
/** `expect(...).rejects` and `expect.poll` report a failed assertion as a plain Error. */
const ASSERTION = /^(AssertionError|Error: (.*: )?expected |Error: promise resolved .* instead of rejecting)/;

function copyOfProject(folder) {
  const copy = fs.mkdtempSync(join(folder, "copy-"));
  const filter = (path) => !/\/(node_modules|\.git|dist)$/.test(path);
  fs.cpSync(ROOT, copy, { recursive: true, filter });
  fs.symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  // A lockfile that seemed new would have the shared packages installed again.
  fs.utimesSync(join(copy, "package-lock.json"), 0, 0);
  return copy;
}

/** Resolves with the error, if the command failed. */
const runNode = (copy, args) =>
  new Promise((resolve) => execFile(process.execPath, args, { cwd: copy }, resolve));

/** Runs one test in the copy, built if need be: "passed", "failed an assertion", or what else happened. */
async function outcomeIn(copy, { file, title }) {
  const report = join(copy, "report.json");
  fs.rmSync(report, { force: true });
  const args = ["src/launcher/task.js", "test", file, "-t", RegExp.escape(title), "--no-cache"];
  const printed = await runNode(copy, [...args, "--reporter=json", `--outputFile=${report}`]);
  const results = fs.existsSync(report) ? JSON.parse(fs.readFileSync(report, "utf8")).testResults : [];
  const ran = results.flatMap((it) => it.assertionResults).filter(({ status }) => status !== "skipped");
  if (ran.length === 0) return `ran no test ${printed?.message ?? ""}`;
  // A test in `describe.each` runs more than once.
  const [failure] = ran.flatMap(({ failureMessages }) => failureMessages);
  if (!failure) return "passed";
  return ASSERTION.test(failure) ? "failed an assertion" : `broke: ${failure.split("\n")[0]}`;
}

const read = (folder, path) => fs.readFileSync(join(folder, path), "utf8");

/** `[path, text]` for each file that the mutant changes. */
async function editsOf(mutant, copy) {
  if (!mutant.limit) return [[mutant.source, mutate(read(copy, mutant.source), mutant)]];
  // Any command brings the build up to date. A later build would undo the edit.
  await runNode(copy, ["src/launcher/toolward.js", "--version"]);
  return liftedBundles(copy, mutant);
}

async function outcomeWith(mutant, copy) {
  using restore = new DisposableStack();
  for (const [path, text] of await editsOf(mutant, copy)) {
    restore.adopt(read(copy, path), (original) => fs.writeFileSync(join(copy, path), original));
    fs.writeFileSync(join(copy, path), text);
  }
  return await outcomeIn(copy, mutant);
}

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { copies: { type: "string", default: "2" } },
});
const pattern = new RegExp(positionals[0] ?? "");
const chosen = [...MUTANTS, ...LIFTED_LIMITS].filter(({ name, source, file }) =>
  [name, source, file].some((it) => pattern.test(it)),
);
if (chosen.length === 0) throw new Error(`No mutant's name, source or test file matches ${pattern}.`);
for (const mutant of chosen.filter(({ limit }) => !limit)) mutate(read(ROOT, mutant.source), mutant);

using folder = fs.mkdtempDisposableSync(join(tmpdir(), "toolward-mutants-"));
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => {
    folder.remove();
    process.exit(1);
  });
}
const waiting = chosen.values();
const unmutated = new Map();
let caught = 0;

async function workThrough(copy) {
  for (const mutant of waiting) {
    if (!unmutated.has(mutant.title)) unmutated.set(mutant.title, outcomeIn(copy, mutant));
    const before = await unmutated.get(mutant.title);
    const outcome = before === "passed" ? await outcomeWith(mutant, copy) : `unmutated, it ${before}`;
    const verdict = { "failed an assertion": "caught", passed: "SURVIVED" }[outcome] ?? `ERROR: ${outcome}`;
    if (verdict === "caught") caught++;
    console.log(`| ${mutant.name.padEnd(46)} | ${mutant.file.padEnd(32)} | ${verdict} |`);
  }
}

console.log(`| ${"check".padEnd(46)} | ${"test".padEnd(32)} | result |\n|---|---|---|`);
await Promise.all(
  Array.from({ length: Number(values.copies) }, () => workThrough(copyOfProject(folder.path))),
);
console.log(`\n${caught} of ${chosen.length} mutants were caught.`);
process.exitCode = caught === chosen.length ? 0 : 1;
