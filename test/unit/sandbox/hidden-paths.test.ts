import { spawnSync } from "node:child_process";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { hiddenPaths, ignoreLinesOf } from "../../../runtime/policy/hidden-paths.ts";
import { HiddenPaths } from "../../../sandbox/files/tree/hidden.ts";
import { fromText } from "../../../sandbox/files/tree/paths.ts";
import { readFile } from "../../../sandbox/files/tree/read.ts";
import { DiskTree, walkTree } from "../../../sandbox/files/tree/tree.ts";
import { scratch, writeFiles } from "../../support/system.ts";
import { GIT, sh } from "../../support/workspace.ts";

const SEED = Number(process.env.SEED ?? 13);
const oneOf = fc.constantFrom;
const pathOf = (name, maxLength) =>
  fc.array(name, { minLength: 1, maxLength }).map((names) => names.join("/"));

const FOLDERS = ["a", "b", "a.b", "two words", "line\nbreak", "[a]"];
const FILES = [".env", ".env.local", "k.pem", "K.PEM", "c", "#c", "!c", "*", "c\n.pem", "é.pem", "..."];
const PATHS = ["", ...FOLDERS.flatMap((top) => [`${top}/`, `${top}/a/`, `${top}/b/`])].flatMap((folder) =>
  FILES.map((name) => folder + name),
);
const NAMES = ["a", "b", "c", ".env", ".env*", "*.pem", "*", "**", "?", "a.b", "[ab]", "[!a]", "[a-c]*"];
const ODD_NAMES = ["two words", "\\[a\\]", "\\#c", "\\!c", "\\*", "é*", "[[:upper:]].*", "?**", "..."];
const glob = fc
  .tuple(oneOf("", "", "!"), oneOf("", "", "/"), pathOf(oneOf(...NAMES, ...ODD_NAMES), 3), oneOf("", "", "/"))
  .map((parts) => parts.join(""))
  .filter((text) => hiddenPaths.safeParse([text]).success);

test("the globs leave just the files that git would not ignore", async () => {
  const root = scratch(Object.fromEntries(PATHS.map((path) => [path, ""])));
  const outside = scratch();
  sh(outside, `${GIT} init -q`);
  const args = [`--work-tree=${root}`, "ls-files", "-z", "--others", `--exclude-from=${outside}/rules`];
  const agreesWithGit = (globs) => {
    writeFiles(outside, { rules: globs.join("\n") });
    const { stdout } = spawnSync("git", args, { cwd: outside, encoding: "latin1" });
    const files = walkTree(new DiskTree(root, undefined, ignoreLinesOf(globs)))
      .filter(([, { type }]) => type === "file")
      .map(([path]) => path);
    expect([...files].sort()).toEqual(stdout.split("\0").slice(0, -1).sort());
  };
  const numRuns = Number(process.env.RUNS ?? 100);
  await fc.assert(fc.property(fc.array(glob, { minLength: 1, maxLength: 4 }), agreesWithGit), {
    seed: SEED,
    numRuns,
  });
});

test("no spelling of a path, and no chain of links, leads to a hidden file", async () => {
  const root = scratch({ ".env": "secret", "a/key": "secret", "b/key": "open", "vault/key": "secret" });
  const tree = new DiskTree(root, undefined, ignoreLinesOf([".env", "/a/key", "vault/"]));
  const way = fc
    .tuple(
      oneOf("", "", `${root}/`),
      fc.array(oneOf("", "./", "a/", "a/../", "b/", "b/../", "vault/", "../", "one/", "two/"), {
        maxLength: 2,
      }),
      oneOf(".env", "key", "a/key", "b/key", "a", "vault", ".", "one", "two"),
    )
    .map((parts) => parts.flat().join(""));
  const outcomes = new Set();
  const readsNoSecret = async (one, two, given) => {
    for (const [name, target] of Object.entries({ one, two })) {
      rmSync(join(root, name), { force: true });
      symlinkSync(target, join(root, name));
    }
    const outcome = await readFile(tree, given).then(String, ({ code }) => code);
    expect(outcome).not.toBe("secret");
    outcomes.add(outcome);
  };
  await fc.assert(fc.asyncProperty(way, way, way, readsNoSecret), { seed: SEED, numRuns: 1000 });
  expect([...outcomes]).toEqual(expect.arrayContaining(["open", "EACCES"]));
});

test.each([
  ["*.{pem,key}", "a/b.key", true],
  ["{a,b/{c,d}}/x", "b/d/x", true],
  ["\\{a,b\\}", "{a,b}", true],
  ["./.env", ".env", true],
  ["./.env", "a/.env", false],
  ["#notes", "#notes", true],
  ["caf\u00e9", "cafe\u0301", true],
  ["cafe\u0301", "caf\u00e9", true],
  [".env", ".ENV", false],
  [".env", ".ENV", true, true],
  [".env", `${"a/".repeat(100)}b`, true],
])("beyond git's rules, %s on %s gives %s", (text, path, isHidden, ignoresCase = false) => {
  const hidden = new HiddenPaths(undefined, ignoreLinesOf(hiddenPaths.parse([text])), { ignoresCase });
  expect(hidden.has(fromText(path), false)).toBe(isHidden);
});
