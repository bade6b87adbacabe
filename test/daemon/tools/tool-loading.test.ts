import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { runCli, scratch, writeFiles } from "../../support/system.ts";
import { BUILT_IN_TOOLS, tool } from "../../support/tools.ts";

const returning = (value) => `export const execute = () => ${value};`;
const manifest = (name, rest = "") => `name: ${name}\neffect: read\n${rest}`;

/** By name: what follows the manifest's first two lines, its code, and what the report must say. */
const BROKEN = {
  misspelt: { yaml: "idempotant: true", says: /tool\.yaml:3: idempotant: .*did you mean "idempotent"/ },
  misplaced: { yaml: "timeout_ms: 5", says: /tool\.yaml:3: .*belongs at limits\.timeout_ms/ },
  nested: { yaml: "limits:\n  memory_mb: lots", says: /tool\.yaml:4: limits\.memory_mb: .*number.*"lots"/ },
  negative: { yaml: "cost: -1", says: /tool\.yaml:3: cost: .*got -1/ },
  twice: { yaml: "effect: write", says: /tool\.yaml:3: .*given twice/ },
  tabs: { yaml: "limits:\n\tmemory_mb: 8", says: /tool\.yaml:4: Tabs/ },
  grant: { yaml: "grants: { workspace: write }", says: /tool\.yaml:3: .*set effect: write/ },
  keyword: { yaml: "input: { requierd: [a] }", says: /tool\.yaml:3: .*"requierd".*Did you mean "required"/ },
  deep: {
    yaml: "output:\n  default: { maxlength: 1 }\n  properties:\n    maxlength:\n      anyOf:\n        - type: string\n          maxlength: 1",
    says: /tool\.yaml:9: output\.properties\.maxlength\.anyOf\.0\.maxlength: .*Did you mean "maxLength"/,
  },
  type: {
    yaml: "input:\n  items:\n    type: text",
    says: /tool\.yaml:5: input\.items\.type: must be one of .*string, got "text"/,
  },
  shorthand: {
    yaml: "input:\n  properties:\n    a/b: string",
    says: /tool\.yaml:5: .*a\/b: must be object.*"string"/,
  },
  tuple: {
    yaml: "input:\n  items: [{}]\n  minItems: -1",
    says: /tool\.yaml:5: input\.minItems: must be >= 0/,
  },
  format: {
    yaml: "input:\n  properties:\n    a b: { format: mail }",
    says: /tool\.yaml:5: .*unknown format "mail"/,
  },
  draft: {
    yaml: "input: { $schema: 'http://json-schema.org/draft-04/schema#' }",
    says: /draft-07 or 2020-12/,
  },
  pattern: { yaml: "input: { pattern: '(' }", says: /tool\.yaml:3: .*regular expression/ },
  syntax: { code: "\nexport const execute = ( => 1;", says: /index\.ts:2: / },
  hookless: { code: "export const run = () => 1;", says: /index\.ts: must export a function named execute/ },
  builtin: { code: 'export { readFile as execute } from "node:fs";', says: /index\.ts:1: .*runtime: worker/ },
  absent: { code: 'export { execute } from "left-out";', says: /index\.ts:1: .*"left-out"/ },
  data: {
    code: 'export { default as execute } from "../../private.json";',
    says: /private\.json.*may not read/,
  },
  home: { code: 'export { execute } from "../../home/a.js";', says: /home\/a\.js.*may not read/ },
};

test("each broken tool is reported with its file, line and cause", async () => {
  const outer = scratch({
    "private.json": "{}",
    "home/a.js": returning(1),
    "tools/codeless/tool.yaml": manifest("codeless"),
    "tools/vague/tool.yaml": "name: vague",
    "tools/shared/helper.ts": "",
  });
  for (const [name, { yaml, code = returning(1) }] of Object.entries({ ...BROKEN, fine: {} }))
    writeFiles(join(outer, "tools", name), { "tool.yaml": manifest(name, yaml), "index.ts": code });
  const env = { ...process.env, TOOLWARD_HOME: join(outer, "home") };
  const { code, json } = await runCli(["tool", "check", join(outer, "tools"), "--json"], { env });
  expect(code).toBe(2);
  expect(json.tools.map(({ name }) => name)).toEqual(["fine"]);
  expect(Object.fromEntries(json.broken.map(({ name, message }) => [name, message]))).toEqual({
    ...Object.fromEntries(
      Object.entries(BROKEN).map(([name, { says }]) => [name, expect.stringMatching(says)]),
    ),
    codeless: expect.stringContaining("has no index.ts or index.js"),
    vague: expect.stringContaining("tool.yaml:1: effect: is required"),
  });
});

test("tools load as people write them, none of their code runs at load, and a broken one stops no other", async () => {
  const marker = join(scratch(), "ran");
  const daemon = await startDaemon({
    tools: {
      broken: { code: "export const (" },
      "fs.read": { code: returning('"impostor"') },
      copy: { name: "awaits", code: returning('"copy"') },
      awaits: { code: `const value = await Promise.resolve("awaits"); ${returning("value")}` },
      endless: { code: `for (;;); ${returning(1)}` },
      marks: {
        runtime: "worker",
        code: `import fs from "node:fs"; fs.writeFileSync(${JSON.stringify(marker)}, ""); ${returning('"marks"')}`,
      },
    },
  });
  writeFiles(daemon.toolsDir, {
    "windows/tool.yaml": `\ufeff${manifest("windows").replaceAll("\n", "\r\n")}`,
    "windows/index.ts": `\ufeff// Saved by Notepad.\r\n${returning('"windows"')}\r\n`,
    "plain/tool.yaml": Buffer.from(`\ufeff${manifest("plain")}`, "utf16le"),
    "plain/index.js": returning('"plain"'),
    "common/tool.yaml": manifest("common"),
    "common/index.js": 'module.exports = { execute: () => require("./data.json").name };',
    "common/data.json": '{ "name": "common" }',
    "common_worker/tool.yaml": manifest("common_worker", "runtime: worker"),
    "common_worker/index.js": 'exports.execute = () => require("path").basename("/common_worker");',
  });
  await expect
    .poll(async () => (await daemon.call("status")).tools)
    .toEqual({ loaded: BUILT_IN_TOOLS + 7, broken: 3 });
  expect((await daemon.call("tool.list")).broken.map(({ message }) => message)).toEqual([
    expect.stringContaining("broken/index.ts:1:"),
    expect.stringMatching(/copy: the name awaits is taken by .*awaits$/),
    expect.stringContaining("the name fs.read is taken"),
  ]);
  expect(existsSync(marker)).toBe(false);

  const agent = await daemon.agent({ profile: "full-auto" });
  for (const name of ["windows", "plain", "common", "common_worker", "awaits", "marks"])
    expect(await agent.submit(name)).toMatchObject({ output: name });
  expect(existsSync(marker)).toBe(true);
  await expectRefused(daemon, await agent.submit("broken"), "unknown_tool");
});

test("schemas of both drafts are enforced, with vendors' keys, and a backtracking pattern is cut short", async () => {
  const pair = [{ type: "string" }, { type: "integer" }];
  const node = { properties: { n: { type: "integer" }, next: { $ref: "#" } } };
  const cases = {
    draft7: [{ $schema: "http://json-schema.org/draft-07/schema#", items: pair }, ["a", 1], ["a", "b"]],
    draft2020: [
      { $schema: "https://json-schema.org/draft/2020-12/schema", prefixItems: pair },
      ["a", 1],
      [1],
    ],
    undeclared: [{ items: pair, additionalItems: false }, ["a", 1], ["a", 1, 2]],
    recursive: [node, { next: { n: 1 } }, { next: { next: { n: "x" } } }],
    named: [{ $id: "urn:example:one", type: "string" }, "a", 1],
    namesake: [{ $id: "urn:example:one", type: "integer" }, 1, "a"],
    anchored: [{ $defs: { n: { $anchor: "n", type: "integer" } }, items: { $ref: "#n" } }, [1], ["a"]],
    vendor: [
      {
        "x-order": ["x-id"],
        example: { anything: 1 },
        properties: {
          "x-id": { type: "string", nullable: true, format: "uuid", "x-a.b/c": { requierd: 1 } },
        },
      },
      { "x-id": null },
      { "x-id": "no" },
    ],
    slow: [{ items: { pattern: "^(a+)+$" } }, ["aa"], [`${"a".repeat(60)}!`]],
  };
  const tools = Object.fromEntries(Object.entries(cases).map(([name, [input]]) => [name, tool({ input })]));
  const daemon = await startDaemon({ tools });
  expect((await daemon.call("tool.list")).broken).toEqual([]);
  const agent = await daemon.agent();
  for (const [name, [, good, bad]] of Object.entries(cases)) {
    await expectRefused(daemon, await agent.submit(name, bad), "invalid_input");
    expect(await agent.submit(name, good)).toMatchObject({ state: "succeeded", output: good });
  }
});

test("a tool reloads when it, or a file that it imports, is edited, added or removed", async () => {
  const far = scratch({ "far.ts": "export const far = 1;" });
  const daemon = await startDaemon({
    tools: {
      edited: { code: returning(1) },
      distant: { code: `import { far } from ${JSON.stringify(join(far, "far.ts"))}; ${returning("far")}` },
      steady: { code: `let calls = 0; ${returning("++calls")}` },
    },
  });
  const agent = await daemon.agent();
  const answer = async (name) => {
    const { output, error } = await agent.submit(name);
    return output ?? error.code;
  };
  // Waits on the listing, because a run of refused calls would trip the session's breaker.
  const afterChange = async (name, change) => {
    const version = async () =>
      (await daemon.call("tool.list")).tools.find((it) => it.name === name)?.version;
    const before = await version();
    change();
    await until(async () => (await version()) !== before, `${name} has changed`);
    return answer(name);
  };
  const write = (files) => () => writeFiles(daemon.toolsDir, files);
  expect([await answer("edited"), await answer("steady")]).toEqual([1, 1]);

  expect(await afterChange("edited", write({ "edited/index.ts": returning(2) }))).toBe(2);
  expect(await afterChange("edited", write({ "edited/index.ts": "export (" }))).toBe("unknown_tool");
  expect(await afterChange("edited", write({ "edited/index.ts": returning(3) }))).toBe(3);
  const unsafe = write({ "edited/tool.yaml": manifest("edited", "unsafe: true") });
  expect(await afterChange("edited", unsafe)).toBe("unsafe_tool");

  const added = {
    "lib/near.ts": "export const near = 1;",
    "added/index.ts": `import { near } from "../lib/near.ts"; ${returning("near")}`,
    "added/tool.yaml": manifest("added"),
  };
  expect(await afterChange("added", write(added))).toBe(1);
  expect(await afterChange("added", write({ "lib/near.ts": "export const near = 2;" }))).toBe(2);
  expect(await afterChange("distant", () => writeFiles(far, { "far.ts": "export const far = 2;" }))).toBe(2);
  const remove = () => rmSync(join(daemon.toolsDir, "added"), { recursive: true });
  expect(await afterChange("added", remove)).toBe("unknown_tool");

  expect(await answer("steady")).toBe(2);
  const types = (await daemon.events()).map(({ type }) => type);
  expect(types).toEqual(expect.arrayContaining(["tool.loaded", "tool.broken", "tool.removed"]));
});

test("a schema sees only the keys that the input has, and none that every object inherits", async () => {
  const input = { type: "object", required: ["valueOf"], properties: { constructor: { type: "string" } } };
  const daemon = await startDaemon({ tools: { odd: tool({ input }) } });
  const { submit } = await daemon.agent();
  await expectRefused(daemon, await submit("odd", { constructor: "Lotus" }), "invalid_input");
  expect((await submit("odd", { valueOf: 1 })).state).toBe("succeeded");
});
