// Some clients show a model a result's `content`, some only its `structuredContent`, and all cut a long one.
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { fileIn, mcpAgent, mcpClient, readPages, splitPage, textOf } from "../../support/mcp.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { ROOT, scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";

shareDaemons();

/**
 * The lowest limits of the real clients: Codex's on a whole result as JSON, and Claude Code's on an error.
 */
const CUT_BYTES = 40_000;
const ERROR_CUT_CHARS = 10_000;

const numbered = (count, line) => Array.from({ length: count }, (_, n) => `${line} ${n}\n`).join("");

/** `show` returns a result's text, after checking that no client would cut or hide any of it. */
async function start({ files = {}, args = [], ...options } = {}) {
  const daemon = await startDaemon(options);
  const { call, names } = await mcpAgent(daemon, "1.x", "stdio", { workspace: scratch(files), args });
  // The client checks results against the output schemas that it has listed.
  await names();
  async function show(name, input) {
    const result = await call(name, input);
    const text = textOf(result);
    expect(Buffer.byteLength(JSON.stringify(result))).toBeLessThan(CUT_BYTES);
    if (result.isError) expect(text.length).toBeLessThan(ERROR_CUT_CHARS);
    const structured = result.structuredContent;
    if (structured?.toolward) expect(structured.toolward.text).toBe(text);
    return text;
  }
  return { daemon, call, show };
}

test("following the pages gives a file exactly once, whatever is in it", async () => {
  const files = {
    "one-read.txt": numbered(1500, "plain text ".repeat(6)),
    "many-reads.txt": numbered(6500, 'say("a\\tb")'),
    "dense.txt": numbered(1200, "語😀é".repeat(10)),
    "escapes.txt": '\u001b"\\'.repeat(20_000),
    "one-line.txt": "😀x".repeat(60_000),
  };
  const { show } = await start({ files });
  for (const [path, text] of Object.entries(files))
    expect(fileIn(await readPages(show, "fs_read", { path })), path).toBe(text);

  const fromLine = await readPages(show, "fs_read", { path: "many-reads.txt", line: 101 });
  expect(fileIn(fromLine)).toBe(files["many-reads.txt"].split("\n").slice(100).join("\n"));
  expect(fromLine[0]).toMatch(/^101\tsay/);
});

test("a command's first page has its exit code and the last lines of both streams", async () => {
  const { show } = await start();
  const command = `seq -f 'out %g' 20000; seq -f 'err "語" %g' 9000 >&2; exit 3`;
  const pages = await readPages(show, "shell_exec", { command });
  for (const part of ["[exit code 3]", "\nout 19999\nout 20000\n", '\nerr "語" 8999\nerr "語" 9000\n'])
    expect(pages[0]).toContain(part);
  const lines = pages.join("").match(/^(out|err) .*$/gm);
  expect([lines.length, new Set(lines).size]).toEqual([29_000, 29_000]);

  const oneLine = await show("shell_exec", {
    command: "printf '\\033%.0s' {1..90000}; echo done; echo why >&2",
  });
  expect(oneLine).toMatch(/\[exit code 0].*done\n.*why\n/s);
  const cut = await show("shell_exec", { command: "seq 900000" });
  expect(cut).toMatch(/too long to keep.*\n900000\n/s);
});

test("a tool with an output schema can be pending or paged, and its small result is as it gave it", async () => {
  const output = {
    type: "object",
    required: ["rows"],
    additionalProperties: false,
    properties: { rows: {} },
  };
  const { daemon, call, show } = await start({
    tools: { table: tool({ output }), asks: tool({ output, requires_approval: true }) },
    args: ["--wait", "1"],
  });
  const rows = Array.from({ length: 4000 }, (_, id) => ({ id, name: `"row" ${id}` }));
  const pending = await show("asks", { rows });
  const [{ id, job }] = (await daemon.call("approval.list")).approvals;
  expect(pending).toContain(`Call toolward_wait with {"id": "${job}"}`);
  await daemon.call("approval.decide", { id, decision: "approve" });
  await daemon.call("job.get", { id: job, wait_ms: 30_000 });
  expect(JSON.parse((await readPages(show, "asks", { rows })).join(""))).toEqual({ rows });
  expect(await show("toolward_result", { job, offset: 9_000_000 })).toMatch(/offset 9000000 is past the end/);

  const patient = await mcpAgent(daemon, "1.x", "http", { workspace: scratch() });
  expect(await patient.call("table", { rows: [1] })).toEqual({
    content: [{ type: "text", text: '{"rows":[1]}' }],
    structuredContent: { rows: [1] },
  });
  expect((await call("toolward_result", { job, offset: 0 })).structuredContent.toolward).toMatchObject({
    state: "paged",
    job,
    next: { tool: "toolward_result", input: { job, offset: expect.any(Number) } },
  });
});

test("an upstream result loses neither its text, its structured content nor its links", async () => {
  const server = {
    command: "node",
    args: [join(import.meta.dirname, "results-server.mjs")],
    read_paths: [import.meta.dirname, join(ROOT, "node_modules")],
  };
  const { daemon, call, show } = await start({ config: { mcp_servers: { up: server } } });
  const text = numbered(5000, "a line of text");
  const content = [{ type: "text", text }];
  const whole = async (result) => (await readPages(show, "up_give", result)).join("");

  expect(await whole({ content, structuredContent: { text } })).toBe(text);
  expect(await whole({ content, structuredContent: { cursor: "c2" } })).toBe(`${text}\n{"cursor":"c2"}`);
  const rows = { rows: text.split("\n") };
  const asJson = [{ type: "text", text: JSON.stringify(rows, null, 1) }];
  expect(JSON.parse(await whole({ content: asJson, structuredContent: rows }))).toEqual(rows);
  const link = { type: "resource_link", name: "report", uri: "file:///report.pdf" };
  expect(await whole({ content: [...content, link] })).toContain("file:///report.pdf");
  const { token } = await daemon.call("session.create", { profile: "auto" });
  const model = await mcpClient(daemon, "2.x", { token, name: "claude-code" });
  expect(textOf(await model.call("up_give", { content: [link] }))).toContain("cannot be read");
  expect(await show("up_give", { content: [], structuredContent: { n: 1 } })).toBe('{"n":1}');

  const image = { type: "image", mimeType: "image/png", data: "AAAA".repeat(50_000) };
  expect((await call("up_give", { content: [image] })).content).toEqual([image]);
  expect((await call("up_give", { content: [...content, image] })).content).toContainEqual(image);

  const repeated = await call("up_give", { content: [image], structuredContent: { content: [image] } });
  expect(repeated.content).toEqual([image]);
  expect(JSON.stringify(repeated.structuredContent)).not.toContain("AAAA");

  const failure = { isError: true, structuredContent: { retry_in: 7 } };
  expect(await whole({ ...failure, content })).toBe(`failed (tool_error): ${text}\n{"retry_in":7}`);
  const thrown = { type: "text", text: "Error: no such row\n    at find (file:///srv/index.js:3:9)" };
  expect(await call("up_give", { ...failure, content: [thrown, image] })).toEqual({
    ...failure,
    content: [{ type: "text", text: 'failed (tool_error): Error: no such row\n{"retry_in":7}' }, image],
  });
});

test("a long error keeps its start and its end, and a job's can be read whole", async () => {
  const fails = { code: "export function execute({ message }) { throw new Error(message); }" };
  const { call, show } = await start({ tools: { fails } });
  const message = `first ${"\u001b".repeat(4000)} last`;
  expect((await call("fails", { message })).isError).toBe(true);
  expect((await readPages(show, "fails", { message })).join("")).toContain(message);

  const unknownKeys = { [`first${"x".repeat(9000)}`]: 1, [`${"x".repeat(9000)}last`]: 2 };
  expect(await show("toolward_status", unknownKeys)).toMatch(/first.*left out.*last/s);
});

test("a long diff is paged, can be narrowed to a path, and is not mixed with a later one", async () => {
  const { daemon, show } = await start();
  await show("fs_write", { path: "long", content: numbered(5000, '語 "quoted"') });
  await show("fs_write", { path: "short", content: "one\n" });
  const [{ id }] = (await daemon.call("plan.list")).plans;
  const { patch } = await daemon.call("plan.diff", { id });
  expect((await readPages(show, "toolward_diff")).join("")).toBe(`added long\nadded short\n\n${patch}\n`);
  expect(await show("toolward_diff", { path: "short" })).toMatch(/^added short\n\n/);

  const { next } = splitPage(await show("toolward_diff"));
  await show("fs_write", { path: "first", content: "one\n" });
  expect(await show(...next)).toMatch(/changed since the first page.*toolward_diff/);
});
