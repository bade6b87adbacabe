import { expect, test } from "vitest";
import { visibleText } from "../../../src/text/visible.ts";

test("what passes for a space is spelt out, and JSON still means the same", () => {
  const json = JSON.stringify("rm a\u00a0b c\u2800d é");
  expect(visibleText(json)).toBe('"rm a\\u00a0b c\\u2800d é"');
  expect(JSON.parse(visibleText(json))).toBe(JSON.parse(json));
});
