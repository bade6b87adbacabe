// What servers really send: schemas of any dialect, faulty tools, odd results and long errors.
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { beforeAll, expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { mcpAgent, textOf } from "../../support/mcp.ts";
import { shareDaemons, sharedScratch } from "../../support/sharing.ts";
import { ROOT, writeFiles } from "../../support/system.ts";

shareDaemons();

const text = { type: "string" };
const DRAFT_4 = "http://json-schema.org/draft-04/schema#";

/** By tool: the schema of its argument `a`, a value that must reach the server, and one that the gate still refuses. */
// biome-ignore format: one case to a line
const ARGUMENTS = {
  letters: [{ ...text, pattern: "^\\p{L}+$" }, "Köln", "12"],
  inline_flag: [{ ...text, pattern: "(?i)^abc$" }, "ABC", 1],
  python_anchors: [{ ...text, pattern: "\\A(?P<n>x)\\Z" }, "x", 1],
  posix_class: [{ ...text, pattern: "^[[:alpha:]]+$" }, "abc", 1],
  unicode_word: [{ ...text, pattern: "^\\w+$" }, "Größe", "a b"],
  slow_pattern: [{ ...text, pattern: "^(a+)+$|!" }, `${"a".repeat(60)}!`],
  uri: [{ ...text, format: "uri" }, "https://example.com/wiki/Köln", 1],
  unknown_format: [{ type: "integer", format: "uint32" }, 1, 1.5],
  nullable_alone: [{ nullable: true }, null],
  nullable_enum: [{ ...text, enum: ["x"], nullable: true }, null, "y"],
  null_default: [{ ...text, default: null }, null, 1],
  exclusive_flag: [{ type: "number", minimum: 0, exclusiveMinimum: true }, 1, 0],
  inclusive_flag: [{ type: "number", maximum: 1, exclusiveMaximum: false }, 1, 2],
  required_flag: [{ ...text, required: true, id: "a" }, "x", 1],
  tuple: [{ type: "array", items: [text, { type: "number" }], additionalItems: false }, ["x", 1], "x"],
  cents: [{ type: "number", multipleOf: 0.01 }, 0.07, "x"],
  overlapping: [{ oneOf: [{ ...text, format: "date" }, { ...text, format: "date-time" }] }, "2026-01-01", 1],
  negated: [{ not: { pattern: "(?i)x" } }, "y"],
  missing_ref: [{ $ref: "#/components/schemas/Page" }, {}],
  far_ref: [{ $ref: "other.json#/Page" }, {}],
  endless_ref: [{ $ref: "#/properties/a" }, 1],
  recursive: [{ type: "array", items: { $ref: "#/properties/a" } }, [[[]]], [[1]]],
  named_keys: [{ patternProperties: { "(?i)^x": text }, additionalProperties: false }, { X: "" }],
  odd_values: [{ type: "int", enum: [], minLength: "1", anyOf: [], description: null, examples: "x" }, 1],
  bare_type: ["string", "x"],
  anything: [true, 1],
  huge: [{ ...text, description: "x".repeat(LIMITS.mcp_schema_chars) }, 1],
  almost_huge: [{ ...text, description: "x".repeat(LIMITS.mcp_schema_chars - 100) }, "x", 1],
};

/** By tool: a whole definition, which must take `{ a: "x" }`. */
// biome-ignore format: one case to a line
const DEFINITIONS = {
  empty: { inputSchema: {} },
  absent: {},
  nulls: { inputSchema: { type: "object", properties: null, required: null }, description: null, annotations: null, outputSchema: null },
  php_empties: { inputSchema: { type: "object", properties: [] }, annotations: [] },
  draft_4: { inputSchema: { $schema: DRAFT_4, id: "x", $async: true, properties: { a: text } } },
  top_ref: { inputSchema: { $ref: "#/definitions/In", definitions: { In: { properties: { a: text } } } } },
  default_required: { inputSchema: { type: "object", properties: { b: { default: 1 } }, required: ["b"] } },
  odd_hint: { annotations: { readOnlyHint: "yes", title: 1 } },
  list_output: { outputSchema: { type: "array" } },
  bad_output: { outputSchema: { type: "object", id: "x", properties: { a: { pattern: "(?i)x" }, b: { nullable: true } } } },
  uri_output: { outputSchema: { type: "object", properties: { url: { ...text, format: "uri" } } } },
};

const tooDeep = Array.from({ length: LIMITS.json_depth }).reduce((items) => ({ items }), {});
const TOOLS = [
  ...[null, { description: "Nameless." }, { name: "deep", inputSchema: tooDeep }, { name: "empty" }],
  { name: "task", execution: { taskSupport: "required" } },
  ...Object.entries(ARGUMENTS).map(([name, [a]]) => ({
    name,
    inputSchema: { type: "object", properties: { a } },
  })),
  ...Object.entries(DEFINITIONS).map(([name, fields]) => ({ name, ...fields })),
];

function serverOf(tools, more = {}) {
  const folder = sharedScratch();
  writeFiles(folder, { "tools.json": JSON.stringify(tools) });
  const args = [join(ROOT, "test/support/listing-server.mjs"), join(folder, "tools.json")];
  return { command: "node", args, workspace: "none", ...more };
}

let mcp_servers = {};
beforeAll(() => {
  mcp_servers = { s: serverOf(TOOLS, { env: { PAGE: 7 } }) };
});

async function start() {
  const daemon = await startDaemon({ config: { mcp_servers } });
  const profile = { guards: { max_consecutive_failures: null } };
  return { daemon, agent: await daemon.agent({ profile }) };
}

test("a schema of any dialect costs no call, and what it clearly forbids is still refused", async () => {
  const { daemon, agent } = await start();
  const good = [
    ...Object.entries(ARGUMENTS).map(([name, [, a]]) => [name, a]),
    ...Object.keys(DEFINITIONS).map((name) => [name, "x"]),
  ];
  for (const [name, a] of good) {
    const { error, output } = await agent.submit(`s.${name}`, { a });
    expect(error ?? JSON.parse(textOf(output)).input, name).toEqual({ a });
  }
  for (const [name, [, , a]] of Object.entries(ARGUMENTS))
    if (a !== undefined) await expectRefused(daemon, await agent.submit(`s.${name}`, { a }), "invalid_input");
  await expectRefused(daemon, await agent.submit("s.absent", "no object"), "invalid_input");
});

test("a faulty tool costs only itself, and strict clients can read all the others", async () => {
  const { daemon, agent } = await start();
  const { stdout } = await daemon.cli(["mcp", "list"]);
  expect(stdout).toContain("s: the tool #2 is left out, since it has no name.");
  expect(stdout).toMatch(/deep is left out, since it is nested.*task is left out.*empty is left out/s);

  const names = Object.keys({ ...ARGUMENTS, ...DEFINITIONS }).map((name) => `s_${name}`);
  for (const kind of ["1.x", "2.x"]) {
    const mcp = await mcpAgent(daemon, kind, "http", {});
    expect(await mcp.names()).toEqual(expect.arrayContaining(names));
    const result = { content: [], structuredContent: { url: "https://example.com/Köln" } };
    expect(await mcp.call("s_uri_output", { result })).toMatchObject({ ...result, content: [{}] });
  }
  const ajv = new Ajv2020();
  const { tools } = await agent.call("tool.list");
  const invalid = tools.filter(({ name, input }) => name.startsWith("s.") && !ajv.validateSchema(input));
  // A list of items is valid in draft-07.
  expect(invalid.map(({ name }) => name)).toEqual(["s.tuple"]);
});

test("an error arrives whole, and a result that departs from the protocol still arrives", async () => {
  const { daemon, agent } = await start();
  const long = `${"x".repeat(3 * LIMITS.log_line_chars)} the end`;
  const result = { content: [{ type: "text", text: long }], structuredContent: { row: 7 }, isError: true };
  const job = await agent.submit("s.empty", { result });
  expect(job).toMatchObject({ state: "failed", error: { code: "tool_error" }, output: result });
  expect((await daemon.call("job.get", { id: job.id })).output).toEqual(result);
  expect(JSON.stringify(await daemon.events({ job: job.id }))).not.toContain("the end");
  const code = `return tools.call("s.empty", ${JSON.stringify({ result })}).catch((error) => error.message.slice(-7));`;
  expect(JSON.stringify((await agent.submit("code.run", { code })).output)).toContain("the end");

  const readOnly = { content: [{ type: "text", text: "EROFS: /x" }], isError: true };
  const { output } = await agent.submit("s.empty", { result: readOnly });
  expect(textOf(output)).toContain("write only in the workspace");

  const error = { code: -32602, message: long, data: { field: "a" } };
  expect(textOf((await agent.submit("s.empty", { error })).output)).toContain(`${long}{"field":"a"}`);

  const content = [{ type: "json", data: 1 }, "plain", { type: "text", text: "x", annotations: null }];
  const odd = await agent.submit("s.empty", { result: { content, structuredContent: [1], isError: null } });
  expect(textOf(odd.output)).toBe('{"type":"json","data":1}plainx[1]');
});

test("500 tools are listed from memory, and the config chooses among a server's tools", async () => {
  const tools = Array.from({ length: 500 }, (_, index) => ({ name: `t${index}`, inputSchema: {} }));
  const choice = { include_tools: ["t1", "t2", "gone"], exclude_tools: ["t2"], tools: { t2: { cost: 1 } } };
  const servers = { many: serverOf(tools), few: serverOf(tools.slice(0, 3), choice) };
  const daemon = await startDaemon({ config: { mcp_servers: servers }, fresh: true });
  const agent = await daemon.agent();
  const mcp = await mcpAgent(daemon, "2.x", "http", {});
  const listed = async (prefix) => (await mcp.names()).filter((name) => name.startsWith(prefix));
  const processes = async () => (await daemon.call("mcp.list")).servers.map((it) => it.processes).join();
  await until(async () => (await processes()) === "0,0");
  const { audit } = await daemon.call("status");

  expect(await listed("many_")).toHaveLength(500);
  expect(await listed("few_")).toEqual(["few_t1"]);
  expect(await daemon.events({ after: audit.seq, type: "mcp.listing" })).toEqual([]);
  expect(await processes()).toBe("0,0");

  const listings = async (n) => JSON.parse(textOf((await agent.submit("many.t0", { n })).output)).listings;
  const before = await listings(1);
  await listed("many_");
  await agent.call("tool.list", { plan: agent.plan.id });
  expect(await listings(2)).toBe(before);
  for (const name of ["few.t0", "few.t2"])
    await expectRefused(daemon, await agent.submit(name), "unknown_tool");
});
