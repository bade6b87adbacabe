// Where a jail's list of hosts comes from: the session, the profile, an approval, and an MCP server's config.
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { agentWith, startOffline } from "../../support/jail-network.ts";
import { mcpAgent, scriptedServer, textOf } from "../../support/mcp.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { agentIn } from "../../support/workspace.ts";

shareDaemons();

const viaProxy = (url) => `curl -s --noproxy '' ${url}`;

test("an entry is stored in one spelling, and a malformed one is refused by name where it is written", async () => {
  const daemon = await startOffline();
  const written = [
    "https://example.com/",
    "EXAMPLE.com",
    " *.Example.org.",
    "http://example.com:8080",
    "http://localhost",
    "[::1]:5432",
    "bücher.example",
    "@NPM",
  ];
  const stored = [
    "example.com",
    "*.example.org",
    "example.com:8080",
    "localhost:80",
    "[::1]:5432",
    "xn--bcher-kva.example",
    "@npm",
  ];
  const { id, allowed_hosts } = await daemon.call("session.create", { allowed_hosts: written });
  expect(allowed_hosts).toEqual(stored);
  const name = await daemon.profile({ guards: { allowed_hosts: written } });
  expect((await daemon.call("automation_profile.show", { name })).guards.allowed_hosts).toEqual(stored);

  const malformed = [
    "",
    "*",
    "a b",
    "a.example,b.example",
    "@npn",
    "example.com:0",
    "example.com:99999",
    "localhost",
    "127.0.0.1",
    "0.0.0.0",
    "[::]",
    "010.0.0.1",
    "ftp://example.com",
    "https://example.com/docs",
    "ada@example.com",
    "10.0.0.0/8",
  ];
  for (const entry of malformed) {
    const allowed_hosts = ["example.com", entry];
    const named = expect.stringMatching(/allowed_hosts\.1: /);
    for (const attempt of [
      () => daemon.call("session.create", { allowed_hosts }),
      () => daemon.call("session.update", { id, allowed_hosts }),
      () => daemon.profile({ guards: { allowed_hosts } }),
    ]) {
      const message = await attempt().then(
        () => "accepted",
        (error) => error.message,
      );
      expect(message, entry).toEqual(named);
      expect(message).toContain(JSON.stringify(entry));
    }
  }
  const config = { mcp_servers: { db: scriptedServer({ network: ["a b"] }) } };
  await expect(startOffline({ config })).rejects.toThrow(/mcp_servers\.db\.network\.0: .*"a b"/);
});

test("a jail reaches its session's hosts and its profile's, which outlast a restart, and an agent adds none", async () => {
  const [daemon, one, two, three] = await Promise.all([
    startOffline(),
    startServer(),
    startServer(),
    startServer(),
  ]);
  const agent = await agentWith(daemon, [one.host], { profile: { guards: { allowed_hosts: [two.host] } } });
  const wider = await daemon.profile({ guards: { allowed_hosts: [three.host] } });
  await expect(
    agent.call("session.update", { id: agent.session.id, allowed_hosts: [three.host] }),
  ).rejects.toThrow(/operator/);
  await expect(agent.call("plan.create", { profile: wider })).rejects.toThrow(wider);
  await daemon.crashAndRestart();
  const { blocked_hosts } = await agent.exec([one, two, three].map(({ url }) => viaProxy(url)).join("; "));
  expect(blocked_hosts).toEqual([three.host]);
  const [{ id }] = await agent.waiting();
  await expect(agent.call("approval.decide", { id, decision: "approve" })).rejects.toThrow(/operator/);
  expect([one, two, three].map(({ connections }) => connections)).toEqual([1, 1, 0]);
});

test("a refusal raises one approval, which adds the host to that session alone", async () => {
  const [hook, server] = await Promise.all([startServer(), startServer()]);
  const daemon = await startOffline({ config: { webhook: { url: hook.url } } });
  const [agent, stranger] = await Promise.all([
    agentWith(daemon, []),
    agentWith(daemon, [], { profile: "ci" }),
  ]);
  await agent.exec(`${viaProxy(server.url)} & ${viaProxy(server.url)}; wait`);
  const { stdout } = await agent.exec(viaProxy(server.url));
  const [approval, ...others] = await agent.waiting();
  expect(others).toEqual([]);
  expect(approval).toMatchObject({
    kind: "host",
    tool: `host:${server.host}`,
    input: { host: server.host },
    rules: ["allowed_hosts"],
  });
  expect(stdout).toContain(`The operator has been asked to allow it (${approval.id})`);

  const question = `A program tried to reach ${server.host}, which is on this machine`;
  expect((await daemon.cli(["approvals"])).stdout).toContain(question);
  expect((await daemon.cli(["report"])).stdout).toContain(`was refused \`${server.host}\`, and asks`);
  await until(() => hook.requests.some(({ body }) => JSON.parse(body).text.includes(question)));
  expect((await daemon.cli(["approve", approval.id])).stdout).toContain("approved");

  expect((await agent.call("session.get")).allowed_hosts).toEqual([server.host]);
  expect(await agent.shell(`curl -sS ${server.url}/now`)).toContain('"/now"');
  expect((await stranger.exec(viaProxy(server.url))).blocked_hosts).toEqual([server.host]);
  const { metadata } = await daemon.call("plan.export", { id: agent.id });
  await daemon.call("plan.import", { id: stranger.id, metadata });
  expect((await daemon.call("policy.replay", { profile: "auto", plan: agent.id })).differences).toEqual([]);
});

test("a denied host is not asked about again, and a question that no longer matters is withdrawn", async () => {
  const daemon = await startOffline();
  const agent = await agentWith(daemon, []);
  await agent.exec(
    "curl -s http://a.test/ https://a.test/ http://b.test/ http://c.test/ http://d.test/ http://e.test/",
  );
  const [a, b, c, d, e] = await agent.waiting();
  await daemon.call("approval.decide", { id: a.id, decision: "deny", reason: "no trackers" });
  expect(await agent.shell("curl -s http://a.test/")).toContain("The operator has denied it (no trackers)");
  await daemon.call("session.update", { id: agent.session.id, allowed_hosts: ["b.test"] });
  await daemon.call("approval.decide_many", { ids: [c.id, d.id], decision: "approve" });
  await agent.call("plan.close", { id: agent.id });

  const states = await Promise.all(
    [a, b, c, d, e].map(async ({ id }) => (await agent.call("approval.get", { id })).state),
  );
  expect(states).toEqual(["denied", "withdrawn", "approved", "approved", "withdrawn"]);
  expect((await agent.call("session.get")).allowed_hosts).toEqual(["b.test", "c.test", "d.test"]);
});

test("--allow-host gives a session its hosts, from `session create`, `session update`, `run` and `mcp`", async () => {
  const [daemon, server] = await Promise.all([startOffline(), startServer()]);
  const cli = (line, ...more) => daemon.cli([...line.split(" "), ...more], { cwd: scratch() });
  const { id } = (
    await cli("session create --json --allow-host https://A.test/ --allow-host @npm --max-cost 2")
  ).json;
  const updated = await cli(`session update ${id} --json --allow-host b.test --remove-host a.test`);
  expect(updated.json).toMatchObject({ allowed_hosts: ["@npm", "b.test"], max_cost: 2 });
  expect((await cli("session create --allow-host localhost")).stderr).toMatch(/--allow-host.*needs a port/);
  expect((await cli("session create --allow-host npm")).stderr).toContain("write @npm");

  const command = `curl -s ${server.url}/cli http://a.test/`;
  const ran = await cli(
    `run shell.exec --profile auto --allow-host ${server.host} --input`,
    JSON.stringify({ command }),
  );
  expect(ran.json.blocked_hosts).toEqual(["a.test"]);
  expect(ran.stderr).toBe("Some hosts were refused. To allow them, run it again with: --allow-host a.test\n");

  const mcp = await mcpAgent(daemon, "2.x", "stdio", {
    workspace: scratch(),
    args: ["--allow-host", server.host],
  });
  const [asked] = /apr_\w+/.exec(textOf(await mcp.call("shell_exec", { command })));
  await daemon.call("approval.decide", { id: asked, decision: "approve" });
  expect(textOf(await mcp.call("toolward_wait", { id: asked }))).toContain("now allowed");
  expect(server.requests.map(({ url }) => url)).toEqual(["/cli", "/cli"]);
});

test("an MCP server's own hosts are reached by that server, and by no other program of its jail", async () => {
  const [own, other] = await Promise.all([startServer(), startServer()]);
  const { args, ...scripted } = scriptedServer({ network: [own.host, "own.test"] });
  const startsOnline = {
    ...scripted,
    command: "sh",
    args: ["-c", `curl -sf ${own.url}/start >&2 && exec node ${args[0]}`],
  };
  const daemon = await startOffline({ config: { mcp_servers: { db: startsOnline } } });
  const agent = await agentIn(daemon, scratch(), { profile: "ci" });
  const { tools } = await agent.call("tool.list");
  expect(tools.find(({ name }) => name === "db.sh").effect).toBe("external");
  const inServer = async (command) => textOf(await agent.run("db.sh", { command }));

  expect(await inServer(`curl -sS ${own.url}/port http://own.test:${own.port}/proxy`)).toMatch(
    /"\/port".*"\/proxy"/,
  );
  expect(await inServer(viaProxy(other.url))).toContain("not one of");
  const address = await inServer("printf %s $http_proxy");
  await agent.run("shell.exec", {
    command: `curl -s ${own.url}/command; curl -s -x ${address} http://own.test:${own.port}/command`,
  });
  expect(own.requests.map(({ url }) => url)).toEqual(["/start", "/start", "/port", "/proxy"]);
  expect(other.connections).toBe(0);
});

test("a server reaches its own port at once, though the daemon has not yet heard that it runs", async () => {
  const own = await startServer();
  const { args, ...scripted } = scriptedServer({ network: [own.host] });
  const db = { ...scripted, command: "sh", args: ["-c", `curl -sSf ${own.url} >&2 && exec node ${args[0]}`] };
  const env = {
    NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, "slow-after-spawn.cjs"))}`,
  };
  const daemon = await startOffline({ env, config: { mcp_servers: { db } } });
  await daemon.call("tool.list");
  const [{ problem, tools }] = (await daemon.call("mcp.list")).servers;
  expect(problem).toBeUndefined();
  expect(tools).toBeGreaterThan(0);
});
