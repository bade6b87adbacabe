// A scratch copy of the project, in which tests run with and without a mutant.
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { liftedBundles, liftedSources } from "./lifted-limits.ts";
import { mutate } from "./mutants.ts";

export const ROOT = join(import.meta.dirname, "../..");
/** `expect(...).rejects` and `expect.poll` report a failed assertion as a plain Error. */
const ASSERTION = /^(AssertionError|Error: (.*: )?expected |Error: promise resolved .* instead of rejecting)/;

/** These tests import the source, so a mutant needs no build for them. */
const IN_PROCESS = /^test\/(unit\/|slow\/fuzz\/(proxy|usage|jail-helpers)\.|daemon\/jail\/socket-maker\.)/;
const WITH_BUILD = ["src/launcher/task.js", "test"];
const WITHOUT_BUILD = ["node_modules/vitest/vitest.mjs", "run"];

/** "passed", "failed an assertion", or what else happened. A test in `describe.each` has several results. */
function outcomeOf(results, error) {
  if (results.length === 0) return `ran no test ${error?.message ?? ""}`;
  const [failure] = results.flatMap(({ failureMessages }) => failureMessages);
  if (!failure) return "passed";
  return ASSERTION.test(failure) ? "failed an assertion" : `broke: ${failure.split("\n")[0]}`;
}

export class ProjectCopy {
  #folder;
  #signal;

  /** `signal` ends what runs in the copy. */
  constructor(parent, signal) {
    const folder = fs.mkdtempSync(join(parent, "copy-"));
    const filter = (path) => !/\/(node_modules|\.git|dist)$/.test(path);
    fs.cpSync(ROOT, folder, { recursive: true, filter });
    fs.symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
    // A lockfile that seemed new would have the shared packages installed again.
    fs.utimesSync(join(folder, "package-lock.json"), 0, 0);
    this.#folder = folder;
    this.#signal = signal;
  }

  /** Runs some tests of one file together, after a build if the source has changed. Gives each title's outcome. */
  async outcomes(file, titles, command = WITH_BUILD) {
    const report = join(this.#folder, "report.json");
    fs.rmSync(report, { force: true });
    const error = await this.#runNode([
      ...[...command, file, "-t", titles.map(RegExp.escape).join("|")],
      ...["--reporter=json", `--outputFile=${report}`],
      // Both caches would otherwise lie among the shared packages.
      ...["--no-cache", "--fsModuleCache", `--fsModuleCachePath=${join(this.#folder, ".modules")}`],
    ]);
    const files = fs.existsSync(report) ? JSON.parse(fs.readFileSync(report, "utf8")).testResults : [];
    const ran = files.flatMap((it) => it.assertionResults).filter(({ status }) => status !== "skipped");
    const resultsOf = (title) => ran.filter((it) => it.title.startsWith(title));
    return new Map(titles.map((title) => [title, outcomeOf(resultsOf(title), error)]));
  }

  /** For a limit that is lifted in the build, the build must be up to date. */
  async outcomeWith(mutant) {
    const { source, file, title } = mutant;
    const read = (path) => fs.readFileSync(join(this.#folder, path), "utf8");
    const write = (path, text) => fs.writeFileSync(join(this.#folder, path), text);
    const isInProcess = IN_PROCESS.test(file);
    const lifted = isInProcess ? liftedSources : liftedBundles;
    const edits = mutant.limit ? lifted(this.#folder, mutant) : [[source, mutate(read(source), mutant)]];
    using restore = new DisposableStack();
    for (const [path, text] of edits) {
      restore.adopt(read(path), (original) => write(path, original));
      write(path, text);
    }
    return (await this.outcomes(file, [title], isInProcess ? WITHOUT_BUILD : WITH_BUILD)).get(title);
  }

  /** Resolves with the error, if the command failed. */
  async #runNode(args) {
    const { promise, resolve } = Promise.withResolvers();
    const child = execFile(process.execPath, args, { cwd: this.#folder }, resolve);
    const stop = () => child.kill();
    this.#signal.addEventListener("abort", stop);
    const error = await promise;
    this.#signal.removeEventListener("abort", stop);
    this.#signal.throwIfAborted();
    return error;
  }
}
