// What a program is told when a connection is not made, and that the advice leads somewhere.
import { expect, test } from "vitest";
import { startServer } from "../../support/http.ts";
import { agentWith, startOffline, startTcpServer } from "../../support/jail-network.ts";
import { outputUntil, start } from "../../support/processes.ts";
import { shareDaemons } from "../../support/sharing.ts";

shareDaemons();

/** Starts one program, and gives a function that makes it fetch `url` once more. */
async function fetcherOf(agent, url) {
  const process = await start(agent, `while read _; do curl -s ${url}; echo fetched; done`);
  return async () => {
    await agent.run("shell.write", { process, text: "\n" });
    return outputUntil(agent, process, "fetched");
  };
}

async function decideWaiting(daemon, agent, decision) {
  const [{ id, input }] = await agent.waiting();
  await daemon.call("approval.decide", { id, decision });
  return input.host;
}

test("a running program is told of a denial", async () => {
  const daemon = await startOffline();
  const agent = await agentWith(daemon, []);
  const fetchAgain = await fetcherOf(agent, "http://a.test/");
  expect(await fetchAgain()).toContain("The operator has been asked");
  await decideWaiting(daemon, agent, "deny");
  expect(await fetchAgain()).toContain("The operator has denied it");
});

test("once a name is approved, its private address is asked for and recorded, and then reached", async () => {
  const [daemon, server] = await Promise.all([startOffline(), startServer()]);
  const agent = await agentWith(daemon, []);
  const name = `wiki.test:${server.port}`;
  const fetchAgain = await fetcherOf(agent, `http://${name}/page`);
  await fetchAgain();
  expect(await decideWaiting(daemon, agent, "approve")).toBe(name);
  expect(await fetchAgain()).toContain(`${server.host} must be allowed as well. The operator has been asked`);
  expect(await decideWaiting(daemon, agent, "approve")).toBe(server.host);
  expect(await fetchAgain()).toContain('"/page"');
  expect(await daemon.events({ type: "host.refused" })).toMatchObject([
    { context: { host: "wiki.test" } },
    { context: { host: "127.0.0.1" }, reason: expect.stringContaining("wiki.test leads to") },
  ]);
});

test("a command's hint says why an allowed host was not reached, beside a refusal", async () => {
  const upstream = await startTcpServer((socket) => socket.end("HTTP/1.1 407 No\r\n\r\n"));
  const daemon = await startOffline({ env: { HTTPS_PROXY: `http://${upstream.host}` } });
  const agent = await agentWith(daemon, ["far.example"]);
  const { hint } = await agent.exec("curl -s https://far.example/ https://other.example/");
  expect(hint).toMatch(/^other.example is not one of.* A connection failed: far.example:443 .*answered 407/);
});
