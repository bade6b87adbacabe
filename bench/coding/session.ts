// Times a coding session on a real project through `toolward mcp`, unprotected, and in another sandbox.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { installProject, PROJECT_PACKAGES } from "../../test/clients/install.ts";
import { scratchFolder, startDaemon } from "../daemon.ts";
import { compare, figure, median, ratio, setUp, timed } from "../measure.ts";
import { scaled } from "../options.ts";
import { inSandboxRuntime, type ToolSet, throughToolward, unprotected } from "./tool-sets.ts";

const ROUNDS = scaled(20);
const FILE = "lib/utils.js";
const GIT = "git -c user.name=bench -c user.email=bench@localhost";
const INSTALL = "npm ci --prefer-offline --ignore-scripts --no-audit --no-fund";
const TEST = "node node_modules/tape/bin/tape 'test/**/*.js'";

type Step = "start" | "install" | "search" | "read" | "edit" | "test" | "commit" | "apply";
type StepTimes = Partial<Record<Step, number>>;

const sh = (cwd: string, command: string): string => execSync(command, { cwd, encoding: "utf8" });
const marker = (round: number): string => (round === 0 ? "'use strict';" : `'use strict'; // round ${round}`);

/** The published `qs` package, with a lock file for what its tests need. The folder stays, since npm's cache goes by it. */
function resetProject(folder: string): void {
  for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true });
  cpSync(join(PROJECT_PACKAGES, "qs"), folder, { recursive: true });
  for (const name of ["package.json", "package-lock.json"])
    cpSync(join(PROJECT_PACKAGES, "..", name), join(folder, name));
  const manifest = sh(folder, "cat package.json").replace("{", '{ "main": "lib/index.js",');
  writeFileSync(join(folder, "package.json"), manifest);
  writeFileSync(join(folder, ".gitignore"), "node_modules\n");
  sh(folder, `git init -q && git add . && ${GIT} commit -qm qs`);
}

async function work(folder: string, open: () => ToolSet | Promise<ToolSet>): Promise<StepTimes> {
  resetProject(folder);
  const start_ms = performance.now();
  await using tools = await open();
  const times: StepTimes = { start: performance.now() - start_ms };
  async function step(name: Step, run: () => Promise<unknown>, expected = /(?:)/): Promise<void> {
    times[name] = (times[name] ?? 0) + (await timed(async () => assert.match(`${await run()}`, expected)));
  }
  await step("install", () => tools.shell(INSTALL), /added \d+ packages/);
  for (let round = 0; round < ROUNDS; round++) {
    await step("search", () => tools.search("var arrayToObject"), /lib\/utils\.js/);
    await step("read", () => tools.read(FILE), new RegExp(marker(round)));
    await step("edit", () => tools.edit(FILE, marker(round), marker(round + 1)));
    await step("test", () => tools.shell(TEST), /# ok/);
  }
  await step("commit", () => tools.shell(`${GIT} commit -qam "The session's work"`));
  await step("apply", tools.apply);
  assert(sh(folder, `cat ${FILE}`).startsWith(marker(ROUNDS)));
  assert(sh(folder, "git log --all --format=%s").includes("The session's work"));
  assert(existsSync(join(folder, "node_modules/tape")));
  return times;
}

export async function codingSuite(): Promise<void> {
  setUp(
    `qs: an install from a warm cache, ${ROUNDS} rounds of search, read, edit and test, a commit and the apply.`,
  );
  installProject();
  await using daemon = await startDaemon();
  using project = scratchFolder();
  const npmCache = sh(project.path, "npm config get cache").trim();
  const toolSets = {
    unprotected: () => unprotected(project.path),
    toolward: () => throughToolward(project.path, daemon.home),
    sandboxRuntime: () => inSandboxRuntime(project.path, npmCache),
  };
  const runs: Record<string, StepTimes[]> = {};
  const session = (name: keyof typeof toolSets) => async (): Promise<number> => {
    const times = await work(project.path, toolSets[name]);
    runs[name] = [...(runs[name] ?? []), times];
    return Object.values(times).reduce((sum, ms) => sum + ms);
  };
  const totals = await compare({
    unprotected: session("unprotected"),
    toolward: session("toolward"),
    sandboxRuntime: session("sandboxRuntime"),
  });
  for (const [name, total_ms] of Object.entries(totals)) {
    const [, ...measured] = runs[name] ?? [];
    figure(name, total_ms, "ms");
    for (const step of Object.keys(measured[0] ?? {}) as Step[])
      figure(`  ${step}`, median(measured.map((times) => times[step] ?? 0)), "ms");
  }
  ratio("a coding session: Toolward / unprotected", totals.toolward / totals.unprotected, "≤", 1.3);
  ratio("a coding session: Toolward / sandbox-runtime", totals.toolward / totals.sandboxRuntime, "≤", 1);
}
