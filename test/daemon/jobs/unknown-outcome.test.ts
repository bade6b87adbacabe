// A call that may have changed the world never ends as a plain failure, which an agent would send again.
import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { localhostCertificate, startServer } from "../../support/http.ts";
import { NO_BREAKER } from "../../support/jobs.ts";
import { mcpClient, scriptedServer, textOf } from "../../support/mcp.ts";
import { rawRoute, sendJson } from "../../support/raw-mcp.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";

const WARNING = /may have taken effect: check before you call it again/;

async function expectUnknown(daemon, job, what) {
  expect.soft(job, what).toMatchObject({ state: "unknown", attempts: 1 });
  expect.soft(job.error?.message, what).toMatch(WARNING);
  const { jobs } = await daemon.call("unknown_job.list");
  expect.soft(jobs, what).toContainEqual(expect.objectContaining({ id: job.id }));
}

function expectPlainFailure(job, what) {
  expect.soft(job.state, what).toBe("failed");
  expect.soft(job.error?.message, what).not.toMatch(WARNING);
}

async function listen(handler) {
  const server = http.createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${server.address().port}`, stop };
}

const external = (code, manifest) => ({
  code,
  effect: "external",
  grants: { network: ["127.0.0.1"] },
  ...manifest,
});

test("a request that was sent and got no usable response is unknown, and one that was never sent has failed", async () => {
  const server = await startServer({
    "/half": (_, response) =>
      response.writeHead(200, { "content-length": 100 }).write("a", () => response.destroy()),
    "/huge": (_, response) => response.end(Buffer.alloc(9 * 2 ** 20)),
    "/garbled": (_, response) => response.writeHead(200, { "content-encoding": "gzip" }).end("no gzip"),
    "/page": (_, response) => response.end("<html>"),
    "/declined": (_, response) => response.writeHead(402).end("<html>"),
  });
  const untrusted = await startServer({}, localhostCertificate());
  const gone = await listen();
  await gone.stop();
  const pay = `export async function execute({ url }, ctx) {
    try { return await (await ctx.fetch(url, { method: "POST" })).json(); }
    catch { throw new Error("the payment failed"); }
  }`;
  const leave = `export async function execute({ url }, ctx) {
    ctx.fetch(url + "/hang", { method: "POST" }).catch(() => {});
    while ((await (await ctx.fetch(url + "/hung")).text()) !== "true");
    throw new Error("too slow");
  }`;
  const slow = await startServer({
    "/hung": (_, response) => response.end(`${slow.requests.some(({ url }) => url === "/hang")}`),
  });
  const daemon = await startDaemon({
    tools: { pay: external(pay), leave: external(leave) },
    config: { http_hosts: ["127.0.0.1"] },
  });
  const agent = await daemon.agent({ profile: NO_BREAKER });

  for (const name of ["http.request", "pay"]) {
    const post = (url) => agent.submit(name, { url, method: "POST" });
    for (const path of ["/drop", "/half", "/huge", "/garbled"])
      await expectUnknown(daemon, await post(server.url + path), name + path);
    await expectUnknown(daemon, await post(server.redirect(gone.url, 303)), `${name} redirected`);
    for (const url of [gone.url, untrusted.url, `http://localhost:${server.port}`, "no url"])
      expectPlainFailure(await post(url), `${name} ${url}`);
  }
  expect(server.requests.filter(({ url }) => url === "/drop")).toHaveLength(2);
  expect(untrusted.requests).toEqual([]);
  await expectUnknown(daemon, await agent.submit("pay", { url: `${server.url}/page` }), "no JSON");
  await expectUnknown(daemon, await agent.submit("leave", { url: slow.url }), "left open");
  expectPlainFailure(await agent.submit("pay", { url: `${server.url}/declined` }), "declined");
  expectPlainFailure(await agent.submit("http.get", { url: `${server.url}/garbled` }), "a read");

  const model = await mcpClient(daemon, "2.x", agent.session);
  const told = await model.call("http_request", { url: `${server.url}/drop`, method: "POST" });
  expect(textOf(told)).toMatch(/^unknown/);
  expect(textOf(told)).toMatch(WARNING);
});

test("an external tool that is stopped by a limit, or whose output is unusable, is unknown", async () => {
  const limits = { timeout_ms: 300 };
  const hog = "export function execute() { for (const all = []; ; ) all.push(new Array(1e5).fill(1)); }";
  const daemon = await startDaemon({
    tools: {
      slow: tool({ effect: "external", limits }),
      hog: external(hog, { limits: { memory_mb: 16 } }),
      misfit: tool({ effect: "external", output: { type: "string" } }),
      huge: external('export const execute = () => "a".repeat(5e6);'),
      mail: tool({ effect: "external" }),
      read: tool({ limits }),
      put: tool({ effect: "external", idempotent: true, limits }),
    },
  });
  const agent = await daemon.agent({ profile: { ...NO_BREAKER, safety: { max_retries_per_step: 0 } } });
  const input = { sleep_ms: 60_000 };
  await expectUnknown(daemon, await agent.submit("slow", input), "slow");
  // To send it again still uses up the step's retries.
  expect((await agent.submit("slow", input)).error.code).toBe("retry_limit");
  for (const name of ["hog", "misfit", "huge"]) await expectUnknown(daemon, await agent.submit(name), name);
  expectPlainFailure(await agent.submit("mail", { fail: 1 }), "its own error");
  for (const name of ["read", "put"]) expectPlainFailure(await agent.submit(name, input), name);
});

test("a script that fails over an unknown or unfinished external call is unknown too", async () => {
  const server = await startServer({
    "/hung": (_, response) => response.end(`${server.requests.filter(({ url }) => url === "/hang").length}`),
  });
  const daemon = await startDaemon({ config: { http_hosts: [server.host] } });
  const agent = await daemon.agent({ profile: NO_BREAKER });
  const run = (code) => agent.submit("code.run", { code });
  const post = (path) => `tools.call("http.request", { method: "POST", url: "${server.url}${path}" })`;
  const nested = (code) => `tools.call("code.run", { code: ${JSON.stringify(`await ${code}`)} })`;
  const leave = (call, count) => `${call}.catch(() => {});
    while ((await tools.call("http.get", { url: "${server.url}/hung" })).body !== "${count}");
    throw new Error("enough");`;
  for (const code of [
    `await ${post("/drop")}`,
    `await ${post("/drop")}.catch(() => { throw new Error("no luck"); })`,
    `await ${nested(post("/drop"))}`,
    leave(post("/hang"), 1),
    leave(nested(post("/hang")), 2),
  ])
    await expectUnknown(daemon, await run(code), code);
  expectPlainFailure(await run(`await ${post("/fine")}; throw new Error("later")`), "all calls known");
});

test("a remote server's call is unknown once it was sent, and has failed if the server could not be reached", async () => {
  const ENDINGS = {
    fine: sendJson,
    hang: () => {},
    drop: (response) => response.destroy(),
    stream: (response) =>
      response.setHeader("content-type", "text/event-stream").write(":\n\n", () => response.destroy()),
    garbled: (response) => sendJson(response, "{"),
    misshapen: (response, json) => sendJson(response, json.replace("[]", '[],"isError":7')),
    huge: (response, json) => sendJson(response, json.replace("{}", `{"a":"${"a".repeat(5e6)}"}`)),
  };
  const route = rawRoute((response, json, { ending }) => ENDINGS[ending](response, json));
  const server = await listen(async (request, response) =>
    route({ method: request.method, body: await buffer(request) }, response.setHeader("connection", "close")),
  );
  const far = { url: server.url, defaults: { timeout_ms: 3000, cost: 1 } };
  const daemon = await startDaemon({ config: { mcp_servers: { far } } });
  const agent = await daemon.agent({ profile: NO_BREAKER });
  for (const ending of Object.keys(ENDINGS).slice(1))
    await expectUnknown(daemon, await agent.submit("far.row", { ending }), ending);

  expect((await agent.submit("far.row", { ending: "fine" })).state).toBe("succeeded");
  await server.stop();
  const unsent = await agent.submit("far.row", { ending: "fine" });
  expectPlainFailure(unsent, "refused connection");
  expect(unsent.cost).toBe(0);
});

test("an external call is unknown if the quota ends its program, or its changes cannot be staged", async () => {
  const code = "export const execute = ({ command }, ctx) => ctx.exec(command);";
  const daemon = await startDaemon({
    tools: { deploy: { code, effect: "external", grants: { workspace: "write", exec: true } } },
    config: { max_stage_mb: 1, mcp_servers: { s: scriptedServer({ defaults: { effect: "external" } }) } },
  });
  const agent = await daemon.agent({ profile: NO_BREAKER, workspace: scratch() });
  const endless = "head -c 30M /dev/zero > big; sleep 60";
  for (const [name, command, says] of [
    ["deploy", endless, "The command was ended"],
    ["s.sh", endless, "The server was ended"],
    // This is too little for the server to be ended, and too much to stage.
    ["s.sh", "head -c 2M /dev/zero > big", "could not be staged"],
  ]) {
    const job = await agent.submit(name, { command });
    expect(job.error).toMatchObject({ code: "tool_error", message: expect.stringContaining(says) });
    await expectUnknown(daemon, job, says);
  }
});
