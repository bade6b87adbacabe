// The official conformance suite, against /mcp of a real daemon.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { globSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { ROOT, scratch } from "../../support/system.ts";

const SUITE = join(ROOT, "node_modules/@modelcontextprotocol/conformance/dist/index.js");

/** Each scenario that must pass, and how many checks it makes. */
const OFFERED = {
  "server-initialize": 1,
  "logging-set-level": 1,
  ping: 1,
  "tools-list": 1,
  "tools-call-simple-text": 1,
  "tools-call-image": 1,
  "tools-call-audio": 1,
  "tools-call-embedded-resource": 1,
  "tools-call-mixed-content": 1,
  "tools-call-with-logging": 1,
  "tools-call-error": 1,
  "tools-call-with-progress": 1,
  "json-schema-2020-12": 4,
  "server-sse-multiple-streams": 2,
  "dns-rebinding-protection": 2,
};

/**
 * Runs the suite and resolves with its output.
 * Its exit code is ignored, since unsupported scenarios fail too.
 */
const conformance = (...args) =>
  new Promise((resolve) => {
    const child = execFile(process.execPath, [SUITE, ...args], (_, stdout) => resolve(stdout));
    onTestFinished(() => void child.kill());
  });

const fixture = (name) => ({
  command: "node",
  args: [join(ROOT, "test/support/conformance-server.mjs"), name],
  read_paths: [join(ROOT, "test/support"), join(ROOT, "node_modules")],
  workspace: "none",
});

/** The suite sends no token, so this adds one. A foreign Host or Origin is left for the daemon to refuse. */
async function proxyWithToken(port, token) {
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
    if (headers.host === own) headers.host = `127.0.0.1:${port}`;
    if (headers.origin === `http://${own}`) headers.origin = `http://127.0.0.1:${port}`;
    const { method, url: path } = incoming;
    const onward = request({ host: "127.0.0.1", port, method, path, headers, agent: false }, (answer) => {
      if (outgoing.destroyed) return void answer.destroy();
      outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
      pipeline(answer, outgoing, () => {});
    });
    incoming.pipe(onward).on("error", () => outgoing.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const own = `127.0.0.1:${proxy.address().port}`;
  onTestFinished(() => proxy.close().closeAllConnections());
  return `http://${own}/mcp`;
}

/** What docs/guide/mcp.md says is not offered. */
const NOT_OFFERED = /^(resources-|prompts-|completion-|server-sse-polling$)|sampling|elicitation/;

test("every server scenario either must pass or is of what is not offered", async () => {
  const scenarios = (await conformance("list", "--server")).match(/(?<=^ +- )\S+/gm);
  expect(scenarios.filter((name) => !NOT_OFFERED.test(name)).sort()).toEqual(Object.keys(OFFERED).sort());
});

test("the scenarios for tools and transport pass", { timeout: 120_000 }, async () => {
  const daemon = await startDaemon({
    config: { mcp_servers: { test: fixture("test"), json: fixture("json") } },
  });
  const { token } = await daemon.call("session.create", { profile: "auto", workspace: scratch() });
  const results = scratch();
  const url = await proxyWithToken(daemon.port, token);
  await conformance("server", "--url", url, "--suite", "all", "--output-dir", results);

  const checksOf = (scenario) =>
    globSync(join(results, `server-${scenario}-[0-9]*/checks.json`))
      .flatMap((file) => JSON.parse(readFileSync(file, "utf8")))
      .filter(({ status }) => status !== "INFO");
  const outcomesOf = (scenario) =>
    checksOf(scenario).map(({ status, errorMessage }) => errorMessage ?? status);
  for (const [scenario, checks] of Object.entries(OFFERED))
    expect.soft(outcomesOf(scenario), scenario).toEqual(Array(checks).fill("SUCCESS"));
  // Streams cannot be resumed, which the specification recommends and does not require.
  expect(new Set(checksOf("server-sse-polling").map(({ status }) => status))).toEqual(new Set(["WARNING"]));

  // The suite accepts any text or error as the tool's, even a refusal.
  // So check that the tool really answered.
  for (const scenario of ["tools-call-simple-text", "tools-call-error"])
    expect(JSON.stringify(checksOf(scenario)[0].details)).toContain("from the fixture");
});
