import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { generatedFiles } from "../../../docs/generate.ts";
import { ROOT } from "../../support/system.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");

test("the generated pages and schemas are current, and every limit is explained", () => {
  for (const [path, content] of Object.entries(generatedFiles()))
    expect(read(`docs/${path}`), "run: npm run generate").toBe(content);
  expect(read("docs/reference/limits.md")).not.toContain("undefined");
});

test("the demo plays to its end", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [join(ROOT, "docs/demo/main.ts")]);
  const story = [
    "unsafe_tool",
    "sandbox_required",
    "after 3 attempts",
    "approved",
    "budget_exceeded",
    "plan.rolled_back",
    "plan.applied",
    "chain is intact",
    "toolward wrap",
    "No such file",
    "no way out",
    "its cap was spent",
    "Refused hosts: elsewhere.invalid",
    "\\+# Notes",
    "plan.applied",
  ];
  expect(stdout).toMatch(new RegExp(story.join(".*"), "s"));
});
