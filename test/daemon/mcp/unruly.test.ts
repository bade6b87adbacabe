import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { scriptedServer, textOf } from "../../support/mcp.ts";
import { ROOT, scratch } from "../../support/system.ts";

async function start(more = {}, env = {}) {
  const s = scriptedServer({ args: [join(ROOT, "test/support/unruly-server.mjs")], ...more });
  const daemon = await startDaemon({ config: { mcp_servers: { s } }, env });
  return { daemon, agent: await daemon.agent() };
}

test("a schema that makes no sense does not break the search for tools", async () => {
  const { agent } = await start();
  const { output } = await agent.submit("tools.search", { query: "s.sloppy" });
  expect(output.tools[0].signature).toContain("input: { a?: { b?: unknown } }");
});

test("a burst of list changes is answered with few listings", async () => {
  const { agent } = await start();
  await agent.submit("s.nag");
  const listings = async () =>
    Number(textOf((await agent.submit("s.listings", { n: Math.random() })).output));
  await until(async () => (await listings()) > 1);
  expect(await listings()).toBeLessThan(20);
});

test("a server that asks without reading the answers is ended", async () => {
  const { agent } = await start({ defaults: { timeout_ms: 15_000 } });
  expect((await agent.submit("s.deafen")).error.message).toContain("does not read");
});

test("a server that prints nonsense without end still meets its timeout", async () => {
  const { agent } = await start({ defaults: { timeout_ms: 500 } });
  expect((await agent.submit("s.babble")).error.code).toBe("timeout");
});

test("a server is told to stop before it is killed", async () => {
  const PARTING_FILE = join(scratch(), "parted");
  const { daemon } = await start({ jail: false, env: { PARTING_FILE } });
  await until(async () => (await daemon.call("mcp.list")).servers[0].state === "stopped");
  expect(existsSync(PARTING_FILE)).toBe(true);
});

test("a server's last words go to the operator, and not to the agent", async () => {
  const { daemon, agent } = await start({ env: { KEY: "sesame" } });
  const job = await agent.submit("s.blurt");
  expect(job.error.message).toContain("exit code 1");
  await until(async () => (await daemon.events({ type: "mcp.failed" })).length > 0);
  expect(JSON.stringify([job, await daemon.events({})])).not.toContain("sesame");
  expect((await daemon.call("mcp.list")).servers[0].problem).toContain("sesame was refused");
});

test("a remote server's answer is bounded", async () => {
  const http = createServer((_, response) => {
    response.writeHead(200, { "content-type": "application/json" });
    response.write(" ".repeat(40 << 20));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => http.close().closeAllConnections());
  await once(http, "listening");
  const far = { url: `http://127.0.0.1:${http.address().port}/mcp` };
  const daemon = await startDaemon({ config: { mcp_servers: { far } } });
  expect((await daemon.call("mcp.list")).servers[0].problem).toMatch(/more than \d+ bytes/);
});
