// Whatever the manual names exists: pages, headings, commands, flags and npm scripts.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Command } from "commander";
import { beforeAll, expect, test, vi } from "vitest";
import { MANUAL, shellLinesOf } from "../../support/manual.ts";
import { ROOT } from "../../support/system.ts";

/** These have no row of their own in cli.md. */
const COMMON_FLAGS = ["--help", "--version", "--json", "--limit", "--cursor"];

/** By name, such as "plan diff". The program itself is "". */
const commands = new Map();

function learn({ commands: children, options }, words) {
  commands.set(words.join(" "), { children, flags: ["--help", ...options.map(({ long }) => long)] });
  for (const child of children) learn(child, [...words, child.name()]);
}

// The real program is built and not run. To ask each command for its `--help` would take a process each.
beforeAll(async () => {
  const parse = vi.spyOn(Command.prototype, "parseAsync").mockResolvedValue(undefined);
  await import("../../../src/cli/main.ts");
  learn(parse.mock.contexts[0], []);
});

const flagsIn = (text) => text.match(/(?<![\w-])--[a-z][\w-]*/g) ?? [];

/** Takes what follows `toolward`. */
function parse(usage) {
  const [first = "", second = ""] = usage.split(/\s+/).filter((word) => !word.startsWith("-"));
  const isWord = (word) => /^[a-z][a-z-]*$/.test(word);
  const isGroup = commands.get(first)?.children.length > 0;
  const name =
    isGroup && isWord(second) && usage.startsWith(`${first} ${second}`) ? `${first} ${second}` : first;
  return { usage, name: isWord(first) ? name : "", flags: flagsIn(usage.split(" -- ")[0]) };
}

function usagesIn(page) {
  const inLines = [...page.spans, ...shellLinesOf(page)].flatMap((line) =>
    [...line.matchAll(/(?:^|[ (`])toolward ([^|;&#)]*)/g)].map(([, usage]) => usage),
  );
  // Prose leaves the program's name out: `plan diff`. A `?` marks a list of params.
  const isShort = (span) => !span.includes("?") && commands.get(span.split(" ")[0])?.children.length > 0;
  const short = page.spans.filter(isShort);
  const inClientSettings = page.blocks.flatMap(({ text }) =>
    [...text.matchAll(/\bargs"? ?[:=] \[.*?("mcp".*?)\]/g)].map(([, args]) =>
      JSON.parse(`[${args}]`).join(" "),
    ),
  );
  return [...inLines, ...short, ...inClientSettings].map(parse);
}

const CLI_ROWS = MANUAL.find(({ path }) => path === "docs/reference/cli.md")
  .firstColumn.filter(({ heading }) => heading === "command")
  .flatMap(({ spans }) => spans);

test("every command and flag that a page names exists", () => {
  const usages = [...MANUAL.flatMap(usagesIn), ...CLI_ROWS.map(parse)];
  expect(usages.length).toBeGreaterThan(150);
  const exists = ({ name, flags }) =>
    commands.has(name) && flags.every((it) => commands.get(name).flags.includes(it));
  expect(usages.filter((usage) => !exists(usage))).toEqual([]);

  // A flag that stands alone is Toolward's, unless the page gives it to some other program.
  const known = [...commands.values()].flatMap(({ flags }) => flags);
  const strays = MANUAL.flatMap((page) => {
    const alone = page.spans.filter((span) => span.startsWith("--"));
    const given = [...page.spans.filter((span) => !alone.includes(span)), ...shellLinesOf(page)].flatMap(
      flagsIn,
    );
    const unknown = alone.flatMap(flagsIn).filter((flag) => !known.includes(flag) && !given.includes(flag));
    return unknown.map((flag) => `${page.path}: ${flag}`);
  });
  expect(strays).toEqual([]);
});

test("docs/reference/cli.md has every command, with every flag", () => {
  const rows = CLI_ROWS.map(parse);
  const missing = [...commands].flatMap(([name, { children, flags }]) => {
    const own = rows.filter((row) => row.name === name);
    if (own.length === 0 && children.length === 0) return [name];
    const listed = [...COMMON_FLAGS, ...own.flatMap((row) => row.flags)];
    return flags.filter((flag) => !listed.includes(flag)).map((flag) => `${name} ${flag}`);
  });
  expect(missing).toEqual([]);
});

test("every npm script that a page names exists", () => {
  const { scripts } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const named = MANUAL.flatMap((page) => [...page.spans, ...shellLinesOf(page)]).flatMap(
    (line) => /\bnpm run (?:-s )?([\w:-]+)/.exec(line)?.[1] ?? [],
  );
  expect(Object.keys(scripts)).toEqual(expect.arrayContaining([...new Set(named)]));
});

test("every link leads to a file and a heading, and every page has a link to it", () => {
  const links = MANUAL.flatMap(({ path, links }) =>
    links
      .filter((href) => !/^https?:/.test(href))
      .map((href) => {
        const [file, anchor] = href.split("#");
        return { from: path, to: file ? join(dirname(path), file) : path, anchor };
      }),
  );
  const leadsSomewhere = ({ to, anchor }) =>
    anchor ? MANUAL.find(({ path }) => path === to)?.anchors.includes(anchor) : existsSync(join(ROOT, to));
  expect(links.filter((link) => !leadsSomewhere(link))).toEqual([]);
  const isLinked = (path) => links.some(({ from, to }) => to === path && from !== path);
  expect(MANUAL.map(({ path }) => path).filter((path) => path !== "README.md" && !isLinked(path))).toEqual(
    [],
  );
});
