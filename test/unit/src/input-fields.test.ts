import { expect, test } from "vitest";
import { readableFields } from "../../../src/web/views/inbox/fields.ts";

test("an input that is shown as fields loses none of them, and leads with what the call is about", () => {
  const input = JSON.parse('{"cwd": "", "all": false, "path": "a", "__proto__": [1], "command": "ls"}');
  expect(readableFields(input)).toEqual([
    { name: "command", text: "ls", isLeading: true },
    { name: "cwd", text: "", isLeading: false },
    { name: "all", text: "false", isLeading: false },
    { name: "path", text: "a", isLeading: false },
    { name: "__proto__", text: "[\n  1\n]", isLeading: false },
  ]);
});

test.for([
  [null],
  ["command"],
  [["ls"]],
  [{ to: "ada" }],
  [{ command: ["ls"] }],
  [{ path: "a", ..."x".repeat(12) }],
])("%j stays JSON", ([input]) => expect(readableFields(input)).toBeUndefined());
