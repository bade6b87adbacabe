// A whole number beyond 2^53 is refused on its way in, and keeps its digits on its way out.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { mcpClient, textOf } from "../../support/mcp.ts";
import { RAW_SERVER, rawRoute, sendJson } from "../../support/raw-mcp.ts";
import { LAUNCHER, scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { rawSocket } from "../../support/wire.ts";

const BIG = "9007199254740993";
const INEXACT = [BIG, `-${BIG}`, `${BIG}.0`, "18446744073709551616", "1e400"];
const ORDINARY = `[0.1, 1e21, 1.10, -0.0, 3.141592653589793238462643383279, 0.00000000000000000001234567890123456789,
  9007199254740992, 1000000000000000000000, 1.7976931348623157e308, 1700000000000000000, "${BIG}", "\\":${BIG}", "\\\\"]`;
const oneLine = (json) => json.replaceAll("\n", "");
const asJavaScriptSendsIt = (json) => JSON.parse(JSON.stringify(JSON.parse(json)));

const start = () => startDaemon({ tools: { echo: tool() } });
const jobCount = async (daemon) => (await daemon.call("job.list")).jobs.length;

test("the socket refuses such a number by its place, also in a batch, and takes ordinary ones", async () => {
  const daemon = await start();
  const { plan, session } = await daemon.agent();
  const { exchange } = await rawSocket(daemon, session.token);
  const submit = (row, id = 1) =>
    `{"jsonrpc":"2.0","id":${id},"method":"job.submit","params":{"plan":"${plan.id}","tool":"echo","input":{"a":"\\\\","row": ${row}}}}`;
  for (const number of INEXACT) {
    const { id, error } = await exchange(submit(number));
    expect({ id, code: error?.code }).toEqual({ id: 1, code: -32602 });
    expect(error.message).toContain(`input.row: ${number} `);
  }
  expect(await jobCount(daemon)).toBe(0);
  const [refused, taken] = await exchange(`[${submit(`[1,${BIG}]`)},${submit(ORDINARY, 2)}]`);
  expect(refused.error.data.faults).toMatchObject([{ path: ["input", "row", 1] }]);
  expect(taken.result.output.row).toEqual(asJavaScriptSendsIt(ORDINARY));
});

test.each(["1.x", "2.x", "2026"])("/mcp and toolward mcp refuse it to a %s client", async (kind) => {
  const daemon = await start();
  const { session } = await daemon.agent();
  for (const via of [session, { cwd: scratch(), args: ["--profile", "auto"] }]) {
    const { call } = await mcpClient(daemon, kind, via);
    const before = await jobCount(daemon);
    await expect(call("echo", { row: JSON.rawJSON(BIG) })).rejects.toThrow(`row: ${BIG} `);
    expect(await jobCount(daemon)).toBe(before);
    const row = asJavaScriptSendsIt(ORDINARY);
    expect((await call("echo", { row })).structuredContent).toEqual({ row });
  }
});

test("toolward mcp finds it in a message that arrives in pieces, and still ends cleanly at a signal", async () => {
  const daemon = await start();
  const child = spawn(process.execPath, [LAUNCHER, "mcp", "--profile", "auto"], {
    env: daemon.env,
    cwd: scratch(),
  });
  onTestFinished(() => void child.kill());
  const answers = [];
  createInterface({ input: child.stdout }).on("line", (line) => answers.push(JSON.parse(line)));
  const input = `{"row":${BIG},"text":"${"é".repeat(200_000)}"}`;
  child.stdin.write(
    `{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"echo","arguments":${input}}}\r\n`,
  );
  expect(await until(() => answers[0])).toMatchObject({ id: "a", error: { code: -32602 } });
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("the CLI refuses it in an argument, a file and standard input", async () => {
  const daemon = await start();
  const json = `{"row": ${BIG}}`;
  const cwd = scratch({ big: json, latin: Buffer.from('{"a":"é"}', "latin1") });
  const run = (input) =>
    daemon.cli(["run", "echo", "--profile", "auto", "--input", input], { cwd, stdin: json });
  for (const input of [json, `@${join(cwd, "big")}`, "-"])
    expect((await run(input)).stderr).toContain(`row: ${BIG} `);
  expect((await run("@latin")).stderr).toMatch(/not valid.*utf-8/);
  expect(await jobCount(daemon)).toBe(0);
  expect((await run(`{"row": ${ORDINARY}}`)).json.row).toEqual(asJavaScriptSendsIt(ORDINARY));
});

test("a server's result keeps its digits over pipes, JSON and an event stream, and the call succeeds", async () => {
  const server = await startServer({
    "/json": rawRoute(sendJson),
    "/events": rawRoute((response, json) => {
      const event = `retry: 5\r\nid: ${BIG}\r\ndata: ${json.replace(`${BIG},`, `\r\ndata: ${BIG},`)}\r\n\r\n`;
      const middle = event.lastIndexOf(BIG) + 8;
      response.setHeader("content-type", "text/event-stream");
      response.write(event.slice(0, middle), () => response.end(event.slice(middle)));
    }),
  });
  const mcp_servers = {
    pipes: RAW_SERVER,
    json: { url: `${server.url}/json` },
    events: { url: `${server.url}/events` },
  };
  const daemon = await startDaemon({ config: { mcp_servers } });
  const agent = await daemon.agent({ workspace: scratch() });
  const model = await mcpClient(daemon, "1.x", agent.session);
  // From here on the client holds each result to its tool's output schema.
  await model.names();
  for (const name of Object.keys(mcp_servers)) {
    const json = oneLine(`{"row":${BIG},"others":${ORDINARY}}`);
    const others = asJavaScriptSendsIt(ORDINARY);
    const job = await agent.submit(`${name}.row`, { row: 1, json });
    expect(job).toMatchObject({ state: "succeeded", output: { structuredContent: { row: BIG, others } } });
    const result = await model.call(`${name}_row`, { json });
    expect(result.structuredContent.row).toBe(BIG);
    expect(textOf(result)).toMatch(/given as strings.*row/);
    const plain = await agent.submit(`${name}.row`, { json: oneLine(`{"others":${ORDINARY}}`) });
    expect(plain.output).toEqual({ content: [], structuredContent: { others } });
  }
});

test("a response's json() keeps its digits, and a script cannot send a literal that it has rounded", async () => {
  const server = await startServer({ "/row": (_, response) => response.end(`[${BIG},${ORDINARY}]`) });
  const code = "export const execute = async ({ url }, ctx) => (await ctx.fetch(url)).json();";
  const daemon = await startDaemon({
    tools: { echo: tool(), get: { code, grants: { network: [server.host] } } },
  });
  const agent = await daemon.agent();
  const { output } = await agent.submit("get", { url: `${server.url}/row` });
  expect(output).toEqual([BIG, asJavaScriptSendsIt(ORDINARY)]);

  const send = (row) => agent.submit("code.run", { code: `return tools.call("echo", { row: ${row} })` });
  const refused = await send(`[-${BIG}]`);
  expect(refused.error?.message).toContain(BIG);
  expect((await daemon.call("job.list", { parent: refused.id })).jobs).toEqual([]);
  const fine = `[0.1, 1e21, 1700000000000000000, "${BIG}"]`;
  expect((await send(fine)).output.result.row).toEqual(JSON.parse(fine));
});
