// A file that a user wrote gives a result, or a message that names the file and the line.
import { rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { configSchema, loadConfig } from "../../../runtime/config/config.ts";
import { automationProfileSchema, safetyProfileSchema } from "../../../runtime/policy/profile.ts";
import { metadataSchema } from "../../../runtime/protocol/metadata.ts";
import { manifestSchema } from "../../../runtime/tools/manifest.ts";
import { withDocument } from "../../../src/cli/from-file.ts";
import { Home } from "../../../src/home.ts";
import { ConfigFile } from "../../../src/setup/config-file.ts";
import { readSettings } from "../../../src/setup/files/settings.ts";
import { serversIn } from "../../../src/setup/import/client-servers.ts";
import { planImport } from "../../../src/setup/import/import.ts";
import { configChange } from "../../../src/setup/preview.ts";
import { startDaemon } from "../../support/daemon.ts";
import { runCli, scratch, writeFiles } from "../../support/system.ts";
import { awkward, fitting, LONG_ENOUGH, mangled, mutated, sample } from "./generators.ts";

const SCHEMAS = [
  { type: "object", properties: { a: { type: "string", pattern: "^a" } }, required: ["a"] },
  {
    $defs: { n: { type: "array", items: { $ref: "#/$defs/n" } } },
    anyOf: [{ $ref: "#/$defs/n" }, { enum: [1] }],
  },
];
const WORDS = {
  ...{ extends: ["ci", "one"], when: ["true", "input.n > 1"], input: SCHEMAS, output: SCHEMAS },
  ...{ projects: ["/one", "~/two"], url: ["http://localhost/"], secret: ["sixteen letters or more"] },
};

/** Files in YAML and JSON: sound, with faults in their values, and with faults in their text. */
function filesOf(values, forms = [stringify, (it) => JSON.stringify(it, null, 2)]) {
  const written = (some) => fc.tuple(some, fc.constantFrom(...forms)).map(([value, write]) => write(value));
  const faulty = fc.oneof({ weight: 8, arbitrary: mutated(values) }, awkward);
  return fc.oneof(written(values), written(faulty), mangled(written(values)));
}

const SLIP = /Cannot (read|convert|destructure)|is not (a function|iterable)|call stack|ERR_/;

function expectClear(message, file, content) {
  const what = `${message}\nfor\n${content}`;
  expect
    .soft(message, what)
    .toMatch(new RegExp(`^${RegExp.escape(file)}:([1-9]\\d*: .| has no "mcpServers")`));
  expect.soft(message, what).not.toMatch(SLIP);
}

/** Gives `read` each content as a file. Some must be accepted and some refused, or the run proves little. */
async function readAll(contents, read) {
  const file = join(scratch(), "file");
  let taken = 0;
  for (const content of contents) {
    writeFileSync(file, content);
    try {
      await read(file);
      taken++;
    } catch (error) {
      expectClear(error.message, file, content);
      expect.soft(error.kind, error.message).toBe("invalid_params");
    }
  }
  expect(taken).toBeGreaterThan(contents.length / 20);
  expect(taken).toBeLessThan(contents.length);
}

test("config.yaml", LONG_ENOUGH, async () => {
  await readAll(await sample(filesOf(fitting(configSchema, WORDS)), 200), loadConfig);
});

test("profiles and plan metadata", LONG_ENOUGH, async () => {
  const daemon = await startDaemon();
  const { id } = (await daemon.agent()).plan;
  for (const [method, key, schema, more] of [
    ["automation_profile.add", "profile", automationProfileSchema],
    ["safety_profile.add", "profile", safetyProfileSchema],
    ["plan.import", "metadata", metadataSchema, { id }],
  ]) {
    await readAll(await sample(filesOf(fitting(schema, WORDS)), 80), (file) =>
      withDocument(file, key, (value) => daemon.call(method, { ...more, [key]: value })),
    );
  }
});

test("tool.yaml", LONG_ENOUGH, async () => {
  const contents = await sample(filesOf(fitting(manifestSchema, WORDS)), 80);
  const folder = scratch();
  for (const [n, content] of contents.entries())
    writeFiles(folder, { [`${n}/tool.yaml`]: content, [`${n}/index.js`]: "export function execute() {}" });
  const { json, stderr } = await runCli(["tool", "check", folder, "--json"]);
  expect([stderr, json.tools.length + json.broken.length]).toEqual(["", contents.length]);
  expect(json.tools).not.toEqual([]);
  for (const { folder: own, message } of json.broken.filter((it) => !it.message.includes("is taken by")))
    expectClear(message, join(own, "tool.yaml"), contents[own.split("/").at(-1)]);
});

test("the files of MCP clients, which leave a config that loads", LONG_ENOUGH, async () => {
  const servers = {
    local: { type: "stdio", command: "node", args: ["server.js", 8080], env: { KEY: "value" } },
    "far away": { url: "http://localhost/mcp", headers: { authorization: "none" }, disabled: false },
  };
  const values = fc.constantFrom({ mcpServers: servers }, { servers }, { mcp: { servers } });
  const config = new ConfigFile(new Home(scratch()));
  await readAll(await sample(filesOf(values, [(it) => JSON.stringify(it, null, 2)]), 300), (file) => {
    rmSync(config.path, { force: true });
    const planned = planImport(serversIn(file) ?? [], config, {});
    writeFiles(dirname(config.path), { "config.yaml": configChange(config, planned).edit("") });
    const names = planned.filter(({ state }) => state === "untried").map(({ name }) => name);
    expect(Object.keys(loadConfig(config.path).mcp_servers).sort()).toEqual(names.sort());
  });
});

test("files that are built to be slow or deep are refused, and hang nothing", async () => {
  const lines = (length, line) => Array.from({ length }, (_, n) => line(n)).join("\n");
  const deep = "[".repeat(100_000);
  for (const [read, content] of [
    [loadConfig, deep],
    [loadConfig, lines(3000, (n) => `${" ".repeat(n)}a:`)],
    [loadConfig, "a: &a [*a]"],
    [loadConfig, `a0: &a0 x\n${lines(30, (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`)}`],
    [loadConfig, `a: &a x\nb:\n${lines(50_000, () => "- *a")}`],
    [loadConfig, lines(50_000, (n) => `key${n}: 1`)],
    [loadConfig, "#".repeat(LIMITS.document_bytes + 1)],
    [readSettings, deep],
    [readSettings, `{"servers": {"a": ${"[".repeat(3000)}${"]".repeat(3000)}}}`],
    [readSettings, " ".repeat(LIMITS.document_bytes + 1)],
  ]) {
    const file = join(scratch({ file: content }), "file");
    const { kind, message } = await Promise.try(read, file).catch((error) => error);
    expect.soft(kind, content.slice(0, 30)).toBe("invalid_params");
    expect.soft(message).toContain(`${file}:`);
    expect.soft(message).not.toMatch(SLIP);
  }
});
