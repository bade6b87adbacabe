// The official conformance suite, against /mcp of a real daemon.
import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { checksOf, conformance } from "../../support/conformance.ts";
import { startDaemon } from "../../support/daemon.ts";
import { ROOT, scratch } from "../../support/system.ts";

/** The scenarios that must pass. */
const OFFERED = `server-initialize server-session-lifecycle server-stateless logging-set-level ping tools-list
  tools-call-simple-text tools-call-image tools-call-audio tools-call-embedded-resource tools-call-mixed-content
  tools-call-with-logging tools-call-error tools-call-with-progress json-schema-2020-12 server-sse-multiple-streams
  dns-rebinding-protection caching http-header-validation`.split(/\s+/);

/** Their checks that need prompts, resources or sampling, or a change of tools that the fixture does not make. */
const CHECKS_NOT_OFFERED = /prompts-|resources-|-capability|tools-list-changed-on-subscription/;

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
const NOT_OFFERED =
  /^(prompts-|completion-|tasks-|input-required-|http-custom-header-|server-sse-polling$)|resource(s-|-not)|skills|sampling|elicitation/;

test("every server scenario either must pass or is of what is not offered", async () => {
  const scenarios = (await conformance("list", "--server")).match(/(?<=^ +- )\S+/gm);
  expect(scenarios.filter((name) => !NOT_OFFERED.test(name)).sort()).toEqual(OFFERED.toSorted());
});

test("the scenarios for tools and transport pass", { timeout: 120_000 }, async () => {
  const daemon = await startDaemon({
    config: { mcp_servers: { test: fixture("test"), json: fixture("json") } },
  });
  const { token } = await daemon.call("session.create", { profile: "auto", workspace: scratch() });
  const results = scratch();
  const url = await proxyWithToken(daemon.port, token);
  await conformance("server", "--url", url, "--suite", "all", "--output-dir", results);

  for (const scenario of OFFERED) {
    const outcomes = checksOf(results, `server-${scenario}`)
      .filter(({ id, status }) => status === "SUCCESS" || !CHECKS_NOT_OFFERED.test(id))
      .map(({ status, errorMessage }) => errorMessage ?? status);
    expect.soft(new Set(outcomes), scenario).toEqual(new Set(["SUCCESS"]));
  }
  // Streams cannot be resumed, which the specification recommends and does not require.
  expect(new Set(checksOf(results, "server-server-sse-polling").map(({ status }) => status))).toEqual(
    new Set(["WARNING"]),
  );

  // The suite accepts any text or error as the tool's, even a refusal.
  // So check that the tool really answered.
  for (const scenario of ["tools-call-simple-text", "tools-call-error"])
    expect(JSON.stringify(checksOf(results, `server-${scenario}`)[0].details)).toContain("from the fixture");
});
