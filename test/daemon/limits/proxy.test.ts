import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { until } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { agentWith, NO_PROXIES, startOffline, startTcpServer } from "../../support/jail-network.ts";
import { startRegistry, TOKEN, userWith } from "../../support/packages.ts";
import { outputUntil } from "../../support/processes.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { expectBounds, growing } from "./bound.ts";
import { startWithManualClock } from "./manual-clock.ts";

shareDaemons();

/** Shell text that opens this many connections to the program's proxy, and keeps them. */
const hold = (count) =>
  `at=\${http_proxy#http://}; for i in $(seq ${count}); do exec {fd}<>/dev/tcp/\${at%:*}/\${at#*:}; done`;

test("a jail's connections are bounded, for one plan and for all, and another session still connects", async () => {
  const { proxy_connections_per_plan: perPlan, proxy_connections: all } = LIMITS;
  const [daemon, server] = await Promise.all([startOffline({ fresh: true }), startServer()]);
  const [greedy, other] = await Promise.all([
    agentWith(daemon, [server.host]),
    agentWith(daemon, [server.host]),
  ]);
  const ask = `curl -s --noproxy '' ${server.url}/answered`;
  async function afterHolding(count) {
    const { id: plan } = await greedy.call("plan.create");
    const run = async (tool, input) => (await greedy.submit(tool, input, { plan })).output;
    const { process } = await run("shell.start", { command: `${hold(count)}; ${ask}; echo held; read _` });
    return outputUntil({ run }, process, "held");
  }
  expect(await afterHolding(perPlan)).toContain(`a plan may have ${perPlan} connections open at once`);
  let left = all - all / 8 - perPlan;
  for (; left >= perPlan; left -= perPlan - 1) expect(await afterHolding(perPlan - 1)).toContain("/answered");
  expect(await afterHolding(left)).toContain(`the daemon carries up to ${all} connections`);
  expect(await other.shell(ask)).toContain("/answered");
});

test("a command is told of the limit on connections, though its client shows no answer to a tunnel", async () => {
  const agent = await agentWith(await startOffline(), ["site.test"]);
  const { hint } = await agent.exec(`${hold(LIMITS.proxy_connections_per_plan)}; curl -s https://site.test/`);
  expect(hint).toContain("connections open at once");
});

test("the connections that an ended command has left to a silent host make room for new ones", async () => {
  const count = LIMITS.proxy_connections_per_plan;
  let ended = 0;
  const silent = await startTcpServer((socket) => socket.resume().on("end", () => ended++));
  const [daemon, server] = await Promise.all([startOffline(), startServer()]);
  const agent = await agentWith(daemon, [silent.host, server.host]);
  await agent.shell(`for i in $(seq ${count}); do exec {fd}<>/dev/tcp/127.0.0.1/${silent.port}; done`);
  await until(() => ended === count);
  expect(await agent.shell(`curl -s --noproxy '' ${server.url}/answered`)).toContain("/answered");
});

test("a request to the proxy is bounded in size, and in how many are sent ahead", async () => {
  const { proxy_head_bytes, proxy_pipelined_requests: ahead } = LIMITS;
  const [daemon, server] = await Promise.all([startOffline(), startServer()]);
  const agent = await agentWith(daemon, [server.host]);
  const { stdout } = await agent.node(`
    const sized = (bytes) => answerTo("GET http://a.test/ HTTP/1.1\\r\\nx: " + "x".repeat(bytes) + "\\r\\n\\r\\n");
    for (const bytes of [${proxy_head_bytes} - 100, ${proxy_head_bytes}]) console.log((await sized(bytes)).split(" ")[1]);
    const get = (headers = "") => "GET ${server.url}/ HTTP/1.1\\r\\n" + headers + "\\r\\n";
    for (const count of [${ahead}, ${ahead} + 1])
      console.log((await answerTo(get().repeat(count - 1) + get("connection: close\\r\\n"))).split("200 OK").length - 1);`);
  expect(stdout).toBe(`403\n431\n1\n0\n`);
});

test("a jail that tries host after host fills neither the log nor the inbox", async () => {
  const { recorded_hosts, blocked_hosts, host_approvals } = LIMITS;
  const [daemon, server] = await Promise.all([startOffline(), startServer()]);
  const agent = await agentWith(daemon, ["*.site.test", server.host]);
  const tryAll = (domain, count) =>
    agent.exec(
      `curl -s -Z --parallel-immediate --no-progress-meter -o /dev/null -w '%{http_code}\\n' 'http://h[1-${count}].${domain}:${server.port}/' | sort | uniq -c`,
    );

  const refused = await tryAll("other.test", recorded_hosts + 5);
  expect(refused.stdout).toContain(`${recorded_hosts + 5} 403`);
  expect(refused.blocked_hosts.length).toBe(blocked_hosts);
  expect((await agent.waiting()).length).toBe(host_approvals);
  expect((await tryAll("site.test", recorded_hosts + 5)).stdout).toMatch(
    new RegExp(`${recorded_hosts} 200\\s+5 429`),
  );
  const counts = await Promise.all(
    ["host.refused", "host.reached", "host.limit_met"].map(
      async (type) => (await daemon.events({ type })).length,
    ),
  );
  expect(counts).toEqual([recorded_hosts, recorded_hosts, 2]);
});

test("a host that does not answer fails the connection in time", async () => {
  const silent = await startTcpServer(() => {});
  const env = { ...NO_PROXIES, HTTPS_PROXY: `http://${silent.host}` };
  const { daemon, skip } = await startWithManualClock({ env, holdsFromMs: LIMITS.proxy_connect_ms });
  // This address needs no lookup, and is the test's own server too.
  const host = `0.0.0.0:${silent.port}`;
  const agent = await agentWith(daemon, [host]);
  const running = agent.exec(`curl -v --noproxy '' https://${host}/`);
  await until(() => silent.sockets.length > 0);
  await skip(LIMITS.proxy_connect_ms);
  expect((await running).stderr).toContain(`did not answer within ${LIMITS.proxy_connect_ms} ms`);
});

test("a plan's forwarded ports are bounded", async () => {
  const daemon = await startOffline();
  const { id } = await agentWith(daemon, []);
  const forward = growing((index) => daemon.call("plan.forward", { id, port: 3000 + index }));
  await expectBounds([["forwards_per_plan", forward, "A plan may have # ports forwarded"]]);
});

test("the user's token is added only from a file, and for a path, within their limits", async () => {
  const [registry, other] = await Promise.all([startRegistry(), startRegistry()]);
  const ofSize = ({ npmrc }, bytes) => npmrc.padEnd(bytes, "#");
  const { package_settings_bytes, registry_path_chars } = LIMITS;
  const env = userWith({
    ".npmrc": ofSize(registry, package_settings_bytes),
    "etc/npmrc": ofSize(other, package_settings_bytes + 1),
  });
  const agent = await agentWith(await startOffline({ env }), ["@npm", `localhost:${other.port}`]);
  const at = ({ base }, chars) => base + "a".repeat(chars - "/npm/".length);
  const urls = [at(registry, registry_path_chars), at(registry, registry_path_chars + 1), at(other, 10)];
  await agent.shell(`curl -s ${urls.join(" ")}`);
  const sent = [...registry.requests, ...other.requests].map(({ headers }) => headers.authorization);
  expect(sent).toEqual([`Bearer ${TOKEN}`, undefined, undefined]);
});
