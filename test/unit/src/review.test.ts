// The review's logic that needs no browser: its tree, its ticks and its colours.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { tokensOf } from "../../../src/web/review/syntax.ts";
import { ticksOf } from "../../../src/web/review/ticks.ts";
import { treeOf } from "../../../src/web/review/tree.ts";

const entriesAt = (paths) => paths.toSorted().map((path) => ({ path, change: "added" }));

test("the tree joins lone folders, and counts a rename twice and an empty folder not at all", () => {
  const tree = treeOf([
    { path: "a/b/empty/", change: "added" },
    { path: "a/b/new", change: "added", renamed_from: "old" },
    { path: "deps/", fold: { path: "deps", files: 9, folders: 2, bytes: 0 } },
    { path: "deps/.env", change: "modified" },
  ]);
  const outline = (nodes) =>
    nodes.flatMap(({ name, files, children }) => [`${name} ${files}`, ...outline(children)]);
  expect(outline(tree)).toEqual(["a/b/ 2", "empty/ 0", "new 2", "deps/ 8", ".env 1"]);
});

test("any presses on ticks choose just the files that a set of files would hold", () => {
  const folder = fc
    .array(fc.constantFrom("a/", "ab/", "b/"), { maxLength: 3 })
    .map((names) => names.join(""));
  const path = fc.tuple(folder, fc.constantFrom("x", "xy")).map((parts) => parts.join(""));
  const presses = fc.array(fc.tuple(fc.nat(), fc.boolean()));
  fc.assert(
    fc.property(fc.uniqueArray(path, { minLength: 1 }), presses, (paths, pressed) => {
      const entries = entriesAt(paths);
      const tree = treeOf(entries);
      const below = (nodes) => nodes.flatMap((node) => [node, ...below(node.children)]);
      const nodes = below(tree);
      const expected = new Set();
      let ticks = ticksOf(["gone", "a/gone", ""], tree);
      for (const [index, isOn] of pressed) {
        const node = nodes[index % nodes.length];
        for (const { entry } of below([node])) if (entry) expected[isOn ? "add" : "delete"](entry);
        ticks = ticksOf(isOn ? ticks.with([node.path]) : ticks.without([node.path]), tree);
        expect(ticks.stateOf(node)).toBe(isOn ? "all" : "none");
      }
      expect(new Set(ticks.chosenOf(entries))).toEqual(expected);
      expect(ticks.paths.length > 0).toBe(expected.size > 0);
    }),
  );
});

test("colours and changed words never alter a line, and overlong lines get none", async () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab 1"`/*<>&\\{\r\t😀\u202e') });
  const line = fc.record({ kind: fc.constantFrom("added", "removed", "same"), text });
  await fc.assert(
    fc.asyncProperty(
      fc.array(line),
      fc.constantFrom("a.ts", "a.py", "a.html", "a.md", "constructor"),
      async (lines, path) => {
        for (const [{ text }, tokens] of await tokensOf(lines, path))
          expect(tokens.map((token) => token.text).join("")).toBe(text);
      },
    ),
  );
  const long = ["removed", "added"].map((kind) => ({ kind, text: `const ${kind} = ${"1 + ".repeat(600)}` }));
  expect((await tokensOf(long, "a.ts")).size).toBe(0);
});
