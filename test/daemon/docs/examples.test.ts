// Follows each page from top to bottom, against a real daemon. setups.ts has what a page needs, and what is excused.
//
//   sh                 is run, in one terminal. A daemon is up, with the tools of my-tools/, unless the block starts it.
//   text, after a run  is what it printed: each line must be among its lines, in order. … stands for anything.
//   a named file       (`# nightly.yaml`, `// agent.mts`) is saved, for later blocks to use.
//   ts, js             is run by Node, with a session's token in TOOLWARD_TOKEN.
//   yaml               that is config.yaml, or has no name, is loaded as a config. It is not used: it names real hosts.
//   json               is parsed, and a request is checked against its method.
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../../runtime/config/config.ts";
import { METHODS } from "../../../runtime/protocol/methods.ts";
import { commandsIn, MANUAL, shellLinesOf } from "../../support/manual.ts";
import { Reader } from "../../support/reader.ts";
import { scratch } from "../../support/system.ts";
import { EXCUSED, FOREIGN_FILES, SETUPS } from "./setups.ts";

const isExcused = (line) => EXCUSED.some(([pattern]) => pattern.test(line));
const patternOf = (shown) =>
  new RegExp(
    shown
      .split(/\s*[\n…]\s*/)
      .map(RegExp.escape)
      .join("[^]*"),
  );

async function runShell(reader, block, { stdin }) {
  const script = commandsIn(block)
    .filter((line) => !isExcused(line))
    .join("\n");
  if (script.trim() === "") return "";
  if (/^toolward start\b/m.test(script)) await reader.stopDaemons();
  else if (/\btoolward (?!doctor)/.test(script)) await reader.ensureDaemon();
  return reader.shell(script, stdin);
}

async function runProgram(reader, { text }, { program = (whole) => whole }) {
  await reader.ensureDaemon();
  const { token } = await reader.call("session.create", { workspace: reader.cwd });
  reader.save({ "snippet.mts": program(text) });
  return reader.shell(`TOOLWARD_TOKEN=${token} node snippet.mts`);
}

/** Gives what the block printed, if it is one that runs. */
async function follow(reader, block, setup) {
  const { lang, text, file } = block;
  if (lang === "sh") return runShell(reader, block, setup);
  if (lang === "json") {
    const { jsonrpc, method, params } = JSON.parse(text);
    if (jsonrpc && method) METHODS[method].params.parse(params);
  } else if (lang === "yaml" && (file ?? "config.yaml") === "config.yaml") {
    loadConfig(join(scratch({ "config.yaml": text }), "config.yaml"));
  } else if (file) {
    // A restart is the one sure sign that a tool has been loaded.
    if (file.startsWith("my-tools/")) await reader.stopDaemons();
    reader.save({ [file]: `${text}\n` });
  } else if (lang === "ts" || lang === "js") return runProgram(reader, block, setup);
  return null;
}

const WITH_BLOCKS = MANUAL.filter(({ blocks }) => blocks.length > 0);

test.each(WITH_BLOCKS)("the examples of $path run", { timeout: 180_000 }, async ({ path, blocks }) => {
  const setup = SETUPS[path] ?? {};
  const rewrite = (await setup.rewriter?.()) ?? ((text) => text);
  const reader = new Reader();
  if (setup.before) await reader.shell(setup.before);
  let printed = null;
  for (const [index, block] of blocks.entries()) {
    if (block.lang === "text" && printed !== null) expect(printed).toMatch(patternOf(block.text));
    printed = await follow(reader, { ...block, text: rewrite(block.text) }, setup);
    if (!reader.hasDaemon) continue;
    await reader.letJobsEnd();
    // A failed job is a result, so the program that made it has still ended well.
    const shown = blocks.slice(0, index + 2).filter(({ lang }) => lang === "text");
    const { jobs } = await reader.call("job.list");
    const isShown = ({ tool, state }) => shown.some(({ text }) => text.includes(`${tool} ${state}`));
    expect(jobs.filter((job) => job.error && !isShown(job))).toEqual([]);
  }
});

test("each file that a page saves is used by one of its commands", () => {
  const unused = MANUAL.flatMap((page) =>
    page.blocks
      .map(({ file }) => file)
      .filter((file) => file && !["config.yaml", ...FOREIGN_FILES].includes(file))
      .map((file) => /^my-tools\/([^/]+)/.exec(file)?.[1] ?? file)
      .filter((name) => !shellLinesOf(page).some((line) => !isExcused(line) && line.includes(name))),
  );
  expect(unused).toEqual([]);
});

test("no excuse or setup has outlived its page", () => {
  const lines = MANUAL.flatMap(shellLinesOf);
  expect(EXCUSED.filter(([pattern]) => !lines.some((line) => pattern.test(line)))).toEqual([]);
  expect(WITH_BLOCKS.map(({ path }) => path)).toEqual(expect.arrayContaining(Object.keys(SETUPS)));
});
