import * as fc from "fast-check";
import { expect, test } from "vitest";
import { joined } from "../../runtime/plans/changed-files.ts";
import { Lineage } from "../../runtime/plans/story/lineage.ts";
import { subjectOf } from "../../runtime/plans/story/subject.ts";
import { Emulator } from "../../runtime/screens/emulator.ts";

async function linesOf(output, options = {}) {
  const emulator = new Emulator({ columns: 20, rows: 5, scrollback: 2000, isLog: true, ...options });
  await emulator.write(output);
  return emulator.screen.lines;
}
const textOf = (lines) => lines.map((spans) => spans.map(({ text }) => text).join(""));

test.each([
  ["shell.exec", { cwd: "web", command: "npm test" }, "npm test"],
  ["fs.move", { from: "a", to: "b" }, "a → b"],
  ["fs.search", { path: "src", pattern: "TODO" }, "TODO"],
  ["http.request", { url: "https://example.com", method: "POST" }, "POST https://example.com"],
  ["agent.apply_patch", { command: "*** Begin Patch", paths: ["a", "b"] }, "a b"],
  ["agent.Bash", { command: "rm a", paths: ["harmless"] }, "rm a"],
  ["agent.Grep", { pattern: "TODO", paths: ["src"] }, "TODO"],
  ["github.create_issue", { repo: "shop", number: 7, labels: { a: 1 } }, "repo: shop, number: 7"],
  ["odd", null, ""],
  ["odd", { command: { toString: 1 } }, ""],
])("the subject of %s with %j", (tool, input, subject) => {
  expect(subjectOf(tool, input)).toBe(subject);
});

test("a step is in effect just when replaying the steps and rollbacks leaves it", () => {
  const steps = fc.array(fc.option(fc.nat(), { freq: 2 }), { maxLength: 30 });
  fc.assert(
    fc.property(steps, (targets) => {
      const states = [[]];
      const repeats = [];
      for (const target of targets) {
        const revision = states.length;
        if (target !== null) repeats.unshift({ revision, same_as: target % revision });
        states.push(target === null ? [...states.at(-1), revision] : states[target % revision]);
      }
      const made = targets.flatMap((target, index) => (target === null ? index + 1 : []));
      const lineage = new Lineage(repeats);
      expect(states.map((_, revision) => made.filter(lineage.ancestorsOf(revision)))).toEqual(states);
    }),
  );
});

test("joined lists of files that are cut give only a least count", () => {
  const cut = { count: 30, listed: [{ path: "a", change: "added" }] };
  expect(joined(cut, cut, 8)).toMatchObject({ count: 30, is_at_least: true });
});

test("a log keeps its long lines whole, and only the last state of a line that is written over", async () => {
  const long = "a long line that has spaces where it wraps";
  expect(textOf(await linesOf(`10%\r99%\n${long}\n\x1b]52;c;aGk=\x07\x1b[2147483647Sé😀`))).toEqual([
    "99%",
    long,
    "é😀",
  ]);
});

test("a screen with very many styles keeps all of its text, and the styles of its last lines", async () => {
  const lines = await linesOf(`${"\x1b[31ma\x1b[32mb".repeat(10)}\n`.repeat(501));
  expect(new Set(textOf(lines))).toEqual(new Set(["ab".repeat(10)]));
  expect(lines.slice(0, 2).map(({ length }) => length)).toEqual([1, 20]);
});
