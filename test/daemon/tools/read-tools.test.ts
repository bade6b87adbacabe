// P5: fs.read, fs.list and fs.search work, and never leave the workspace.

import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { resolveExisting } from "../../../sandbox/files/tree/resolve.ts";
import { DiskTree } from "../../../sandbox/files/tree/tree.ts";
import { startDaemon } from "../../support/daemon.ts";
import { NO_BREAKER } from "../../support/jobs.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { runCli, scratch, writeFiles } from "../../support/system.ts";
import { GIT, sh } from "../../support/workspace.ts";

shareDaemons();

async function toolsIn(workspace, options = {}) {
  const agent = await (await startDaemon(options)).agent({ workspace, profile: NO_BREAKER });
  const caller = (tool) => async (input) => {
    const { output, error } = await agent.submit(tool, input);
    return output ?? error.message;
  };
  const [read, list, search] = ["fs.read", "fs.list", "fs.search"].map(caller);
  const paths = (rows) => rows.map(({ path }) => path).sort();
  return {
    read,
    list,
    search,
    listed: async (input) =>
      paths((await list({ recursive: true, ...input })).entries.filter(({ type }) => type === "file")),
    found: async (input) => paths((await search({ pattern: "hit", ...input })).matches),
  };
}

async function allPages(call, input) {
  const pages = [await call(input)];
  while (pages.at(-1).next_offset !== undefined)
    pages.push(await call({ ...input, offset: pages.at(-1).next_offset }));
  return pages;
}

test("fs.read gives a file back exactly, page by page, and does not show a binary one", async () => {
  const texts = {
    empty: "",
    windows: "\ufeffone\r\ntwo\r\nno end",
    lines: Array.from({ length: 40_000 }, (_, index) => `line ${index + 1} é\n`).join(""),
    "one long line": `${"€😀".repeat(100_000)}\nend`,
  };
  const workspace = scratch({ ...texts, binary: Buffer.from([1, 0, 2]), "folder/a": "" });
  execFileSync("mkfifo", [join(workspace, "pipe")]);
  const { read } = await toolsIn(workspace);
  for (const [path, text] of Object.entries(texts)) {
    const pages = await allPages(read, { path, limit: path === "windows" ? 1 : 15_000 });
    expect(pages.map(({ content }) => content).join("") === text, path).toBe(true);
    expect(pages.length, path).toBeGreaterThanOrEqual(text === "" ? 1 : 3);
  }
  expect((await read({ path: "lines", line: 30_000, limit: 2 })).content).toBe(
    "line 30000 é\nline 30001 é\n",
  );
  expect((await read({ path: "one long line", line: 2 })).content).toBe("end");
  expect(await read({ path: "windows", line: 9 })).toEqual({ path: "windows", size: 19, content: "" });
  expect(await read({ path: "binary" })).toEqual({ path: "binary", size: 3, binary: true });
  expect(await read({ path: "pipe" })).toContain("not a regular file");
  expect(await read({ path: "folder" })).toContain("is a folder");
  expect(await read({ path: "missing" })).toContain('"missing" does not exist');
});

test("fs.list and fs.search page, and cope with odd names, pipes and binary files", async () => {
  const names = [
    "--help",
    "a b",
    "a:1:b",
    "line\nbreak",
    "日本/é.ts",
    "[x]*/y.ts",
    "...",
    "back\\slash",
  ].sort();
  const workspace = scratch(Object.fromEntries(names.map((name) => [name, "miss\r\na hit (x)\r\n"])));
  const { read, list, search, listed, found } = await toolsIn(workspace);
  expect(await listed()).toEqual(names);
  for (const path of names) {
    expect((await read({ path })).content).toContain("a hit");
    expect((await search({ pattern: "x\\)$", path })).matches).toEqual([
      { path, line: 2, text: "a hit (x)" },
    ]);
  }

  writeFileSync(join(workspace, "binary"), "hit\0");
  execFileSync("mkfifo", [join(workspace, "pipe")]);
  expect(await found()).toEqual(names);
  expect(await found({ path: "binary" })).toEqual([]);
  expect(await search({ pattern: "hit", path: "pipe" })).toContain("not a file or folder");
  expect((await list({})).entries).toContainEqual({ path: "pipe", type: "other", size: 0 });
  expect(await list({ path: "a b" })).toContain("not a folder");

  for (const [call, input, key] of [
    [list, { recursive: true }, "entries"],
    [search, { pattern: "hit" }, "matches"],
  ]) {
    const whole = (await call(input))[key];
    const pages = await allPages(call, { ...input, limit: 2 });
    expect(pages.flatMap((page) => page[key])).toEqual(whole);
    expect(pages).toHaveLength(Math.ceil(whole.length / 2));
  }

  expect(await found({ pattern: "HIT (", literal: true, ignore_case: true })).toEqual(names);
  expect(await found({ pattern: "--version" })).toEqual([]);
  expect(await found({ glob: "*.ts" })).toEqual(["[x]*/y.ts", "日本/é.ts"]);
  expect(await found({ glob: "日本/**" })).toEqual(["日本/é.ts"]);
  expect(await search({ pattern: "(" })).toMatch(/^The pattern.*unclosed group.*`literal`/);

  writeFiles(workspace, { ["a".repeat(200)]: "hit" });
  expect(await search({ pattern: "hit", glob: `${"*a".repeat(20)}b` })).toContain("too slow");
});

test("fs.list and fs.search obey the workspace's .gitignore files, and no others", async () => {
  const kept = ["a/b/keep.log", "a/b/x", "c/top", "c/x"];
  const ignored = [".git/config", "a/b/mid", "a/b/x.log", "c/dist/x", "c/own", "c/x.log", "dist/x", "top"];
  const rules = {
    ".gitignore": "*.log\r\ndist/\r\n/top\r\n/c/own\r\n.gitignore\r\n",
    "a/.gitignore": "!keep.log\n/b/mid\n",
    ".git/info/exclude": "x\n",
  };
  const workspace = join(scratch({ ".gitignore": "*\n" }), "project");
  writeFiles(workspace, { ...rules, ...Object.fromEntries([...kept, ...ignored].map((it) => [it, "hit"])) });
  const { listed, found } = await toolsIn(workspace);
  for (const files of [listed, found]) {
    expect(await files()).toEqual(kept);
    for (const path of ["a", "a/b", "c"])
      expect(await files({ path }), path).toEqual(kept.filter((it) => it.startsWith(path)));
    expect(await files({ path: "dist" })).toEqual(["dist/x"]);
    expect(await files({ include_ignored: true })).toEqual(expect.arrayContaining([...kept, ...ignored]));
  }
  expect(await found({ glob: "*.log" })).toEqual(["a/b/keep.log"]);
});

test("a folder that a nearer .gitignore takes back is listed and searched as git has it", async () => {
  const files = [
    "build/x",
    "a/build/x",
    "a/build/x.o",
    "a/build/deep/y",
    "a/b/build/z",
    "a/out/x",
    "c/build/x",
  ];
  const workspace = scratch({
    ".gitignore": "build/\nout\n*.o\n.gitignore\n",
    "a/.gitignore": "!build/\n",
    "a/out/.gitignore": "!x\n",
    ...Object.fromEntries(files.map((it) => [it, "hit"])),
  });
  const { listed, found } = await toolsIn(workspace);
  sh(workspace, `${GIT} init -q`);
  for (const path of [".", "a", "a/build", "a/build/deep", "a/b", "c"]) {
    const byGit = sh(workspace, `${GIT} ls-files --others --exclude-standard ${path}`)
      .split("\n")
      .filter(Boolean);
    expect([await listed({ path }), await found({ path })], path).toEqual([byGit, byGit]);
  }
});

test("a glob is relative to the path that is searched, and a long line shows its match", async () => {
  const long = `${"é".repeat(3000)} a needle ${"語".repeat(3000)}\n`;
  const lines = { plain: long, marked: `\ufeff\r\n${long}`, wide: Buffer.from(`\ufeff\n${long}`, "utf16le") };
  const { search, found } = await toolsIn(
    scratch({
      ...Object.fromEntries(
        ["src/a.ts", "pkg/api/src/b.ts", "pkg/api/test/src/c.md"].map((it) => [it, "hit"]),
      ),
      ...lines,
      early: `early ${"x".repeat(900)}`,
      late: `${"x".repeat(495)}the latest\nnext line`,
    }),
  );
  for (const glob of ["src/**", "./src/*.ts", "src/", "pkg/api/src/**", "*.ts", "!test/**", "!*.md"])
    expect(await found({ path: "pkg/api", glob }), glob).toEqual(["pkg/api/src/b.ts"]);

  const texts = async (pattern) => (await search({ pattern })).matches.map(({ text }) => text);
  const around = /^\[omitted start of long line \.\.\.] é+ a needle 語+ \[\.\.\. omitted end of long line]$/;
  expect(await texts("needle")).toEqual(Array(3).fill(expect.stringMatching(around)));
  expect(await texts("early")).toEqual([`early ${"x".repeat(494)} [... omitted end of long line]`]);
  expect(await texts("the latest")).toEqual([expect.stringMatching(/] x+the latest$/)]);
});

test("the link by which the workspace was named leads into it, and a missing name comes with the nearest", async () => {
  const outer = scratch({ "app/src/Button.tsx": "hit", "app/cafe\u0301.md": "", "other/src/Button.tsx": "" });
  const link = join(outer, "link");
  symlinkSync("app", link);
  symlinkSync(join(link, "src"), join(outer, "app/alias"));
  const { read, found } = await toolsIn(link);
  const path = join(link, "src/Button.tsx");
  for (const spelled of [path, "alias/Button.tsx"])
    expect((await read({ path: spelled })).content).toBe("hit");
  expect(await found({ path: link })).toEqual(["src/Button.tsx"]);
  expect(await read({ path: `${link}/../other/src/Button.tsx` })).toContain("outside the workspace");
  const { env } = await startDaemon();
  const run = await runCli(["run", "fs.read", "--input", JSON.stringify({ path })], {
    cwd: link,
    env: { ...env, PWD: link },
  });
  expect(run.stdout).toContain("hit");

  for (const wrong of ["src/button.tsx", "src/Button.js", "srcs/Buton.tsx"])
    expect(await read({ path: wrong })).toContain('does not exist. Did you mean "src/Button.tsx"?');
  expect(await read({ path: "caf\u00e9.md" })).toContain('Did you mean "cafe\u0301.md"?');
  expect(await read({ path: "src/unrelated/x" })).toContain('The nearest path that does is "src".');
  sh(outer, "ln -sfn other link");
  expect(await read({ path })).toContain("outside the workspace");
});

test("no path leads out of the workspace, or into a Toolward home inside it", async () => {
  const outer = scratch({ "app/src/a": "hit", "app-secrets/key": "hit", key: "hit" });
  const workspace = join(outer, "app");
  const home = join(workspace, "state/[home]");
  writeFiles(home, { note: "hit" });
  const links = { up: "..", out: join(outer, "key"), near: "../app-secrets", in: "src", home, loop: "loop" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(workspace, name));
  const { read, list, search, listed, found } = await toolsIn(workspace, { home });

  for (const path of ["src/a", "in/a", "src/../src/./a", join(workspace, "src/a")])
    expect(await read({ path })).toEqual({ path: "src/a", size: 3, content: "hit" });
  for (const path of [
    ...["..", "../key", "src/../../key", "../missing", outer, join(outer, "key"), `${workspace}/../key`],
    ...["../app-secrets/key", `${workspace}-secrets/key`, "up", "up/key", "out", "near/key"],
    ...["state/[home]", "state/[home]/operator.token", "home/note", join(home, "toolward.db")],
  ]) {
    const answers = await Promise.all([read({ path }), list({ path }), search({ pattern: "hit", path })]);
    expect(answers, path).toEqual(Array(3).fill(expect.stringContaining("is outside the workspace")));
  }
  expect(await read({ path: "loop" })).toContain("loop of links");
  expect(await read({ path: "src/a\0" })).toContain("NUL");
  for (const files of [listed, found]) {
    expect(await files({ include_ignored: true })).toEqual(["src/a"]);
    expect(await files({ include_ignored: true, path: "state" })).toEqual([]);
  }
});

test("a path resolves as the kernel resolves it, unless a step of it leaves the workspace", async () => {
  const route = fc
    .array(fc.constantFrom("a", "b", "f", "l", "m", "..", ".", "", "app"), { minLength: 1, maxLength: 4 })
    .map((names) => names.join("/").replace(/^\/*/, "./"));
  const place = fc.tuple(fc.constantFrom("", "", "", "/app/", "/app-x/"), route);
  const outer = scratch();
  const outcomes = new Set();
  let runs = 0;
  const property = fc.property(
    fc.array(place, { minLength: 3, maxLength: 3 }),
    fc.array(place, { minLength: 40, maxLength: 40 }),
    (targets, asked) => {
      const base = join(outer, `${runs++}`);
      const root = join(base, "app");
      const spell = ([start, rest]) => (start && base + start) + rest;
      writeFiles(base, { "app/f": "", "app/a/f": "", "app-x/f": "", f: "" });
      mkdirSync(join(root, "a/b"));
      for (const [index, link] of ["l", "m", "a/l"].entries())
        symlinkSync(spell(targets[index]), join(root, link));

      for (const given of asked.map(spell)) {
        const attempt = (find) => {
          try {
            return { path: find() };
          } catch ({ code }) {
            return { code };
          }
        };
        const mine = attempt(() => resolveExisting(new DiskTree(root), given).path);
        const real = attempt(() =>
          relative(root, realpathSync.native(given[0] === "/" ? given : `${root}/${given}`)),
        );
        outcomes.add(mine.code ?? "found");
        if (mine.code !== "EACCES") expect(mine, given).toEqual(real);
        else expect([given, ...targets.map(spell)].join(), given).toMatch(/\.\.|app-x/);
        expect(mine.path ?? "").not.toMatch(/^\.\./);
      }
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 150 });
  expect([...outcomes].sort()).toEqual(["EACCES", "ELOOP", "ENOENT", "ENOTDIR", "found"]);
});
