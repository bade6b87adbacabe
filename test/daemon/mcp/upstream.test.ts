import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { describe, expect, onTestFinished, test } from "vitest";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { scriptedServer, textOf } from "../../support/mcp.ts";
import { markedSleep, scratch } from "../../support/system.ts";
import { agentIn, describeTree, startInWorkspace } from "../../support/workspace.ts";

const READ = { tools: { whoami: { effect: "read" } } };
const start = (mcp_servers, more = {}) =>
  startInWorkspace({ a: "one\n", "dir/b": "two\n" }, { config: { mcp_servers, ...more } });
const statusOf = async (daemon, name) =>
  (await daemon.call("mcp.list")).servers.find((server) => server.name === name);

test("a tool's effect follows from its server's reach, and the config has the last word", async () => {
  const { daemon, agent } = await start({
    plain: scriptedServer({ defaults: { cost: 1 }, tools: { sh: { unsafe: true, category: "shell" } } }),
    trusted: scriptedServer({ trust_annotations: true }),
    online: scriptedServer({ network: true }),
    loose: scriptedServer({ jail: false }),
    typo: scriptedServer({ tools: { whoam: { cost: 5 } } }),
  });
  const { tools } = await agent.call("tool.list", { plan: agent.id });
  const effects = Object.fromEntries(tools.map(({ name, effect }) => [name, effect]));
  expect(effects).toMatchObject({
    "plain.whoami": "write",
    "trusted.whoami": "read",
    "trusted.sh": "write",
    "online.whoami": "external",
    "loose.whoami": "external",
  });

  await expectRefused(daemon, await agent.submit("plain.sh", { command: "touch ran" }), "unsafe_tool");
  await expectRefused(daemon, await agent.submit("loose.whoami"), "sandbox_required");
  await expectRefused(daemon, await agent.submit("plain.whoami", { sleep_ms: "soon" }), "invalid_input");
  await expectRefused(daemon, await agent.submit("typo.whoami"), "unknown_tool");
  expect((await statusOf(daemon, "typo")).problem).toContain('Did you mean "whoami"');
  expect(await daemon.events({ type: "mcp.started" })).toEqual([]);
  expect(await agent.submit(tools.find(({ name }) => name.startsWith("plain.odd")).name)).toMatchObject({
    cost: 1,
    output: { content: [{ text: "odd" }] },
  });

  const reach = `node -e 'require("net").connect(${daemon.port}, "127.0.0.1", () => { console.log("yes"); process.exit(); }).on("error", () => console.log("no"))'; ls ${daemon.home} 2>&1 | grep -c token; true`;
  expect(textOf(await agent.run("trusted.sh", { command: reach }))).toBe("no\n0\n");
  expect(textOf(await agent.run("online.sh", { command: reach }))).toBe("yes\n0\n");
});

describe.each(["overlay", "copy"])("on a %s stage", (stage) => {
  test("a server's writes are staged call by call, and it always sees the plan's tree", async () => {
    const { agent, workspace } = await start({ s: scriptedServer(READ) }, { stage });
    const before = describeTree(workspace);
    const sh = async (command) => textOf(await agent.run("s.sh", { command }));
    const whoami = async () => textOf(await agent.run("s.whoami"));
    const first = await whoami();
    await sh("echo x > new; echo y > brief; rm -r dir");
    await sh("rm brief; mkdir dir; echo more >> new");
    expect(await agent.changes()).toEqual(["deleted dir/b", "added new"]);
    expect(await agent.read("new")).toBe("x\nmore\n");
    expect((await agent.submit("s.sh", { command: "true", fail: true })).state).toBe("failed");
    expect(await whoami()).toBe(first);

    expect((await agent.submit("s.sh", { command: "echo bad > new", fail: true })).state).toBe("failed");
    expect(await sh("cat new")).toBe("x\nmore\n");
    await agent.write("new", "by fs\n");
    expect(await sh("cat new")).toBe("by fs\n");
    await agent.rollBackTo((await agent.checkpoints())[1]);
    expect(await sh("cat new brief")).toBe("x\ny\n");
    expect(describeTree(workspace)).toBe(before);
  });
});

test("a server starts once for a plan, stops when idle but not in a call, and leaves no orphans", async () => {
  const { daemon, agent, workspace } = await start({
    s: scriptedServer({ ...READ, idle_s: 0.3 }),
    kept: scriptedServer(),
  });
  const whoami = async (who, sleep_ms) => textOf(await who.run("s.whoami", { sleep_ms }));
  const [one, two, other] = await Promise.all([
    whoami(agent, 1500),
    whoami(agent, 0),
    whoami(await agentIn(daemon, workspace), 0),
  ]);
  expect(one).toBe(two);
  expect(other).not.toBe(one);
  await until(async () => (await statusOf(daemon, "s")).state === "stopped");
  expect(await whoami(agent)).not.toBe(one);

  const { sleep, count } = markedSleep();
  for (const endIt of [(who) => who.call("plan.close", { id: who.id }), () => daemon.crashAndRestart()]) {
    const who = await agentIn(daemon, workspace);
    await who.run("kept.background", { argv: sleep.split(" ") });
    await until(() => count() === 1);
    await endIt(who);
    await until(() => count() === 0);
  }
});

test("a server that crashes is started again with back-off, and a broken one harms no other", async () => {
  const { daemon, agent } = await start({
    s: scriptedServer(),
    fine: scriptedServer(),
    broken: { command: "sh", args: ["-c", "echo no such module >&2; exit 1"] },
    missing: { command: "no-such-program" },
  });
  expect((await agent.submit("s.crash")).error).toMatchObject({
    code: "sandbox_crashed",
    message: expect.stringContaining("exit code 7"),
  });
  await agent.run("s.whoami");
  const refusal = await until(async () => {
    const job = await agent.submit("s.crash", { n: Math.random() });
    return job.error.code === "tool_error" && job.error.message;
  });
  expect(refusal).toMatch(/keeps failing, and is tried again in \d+ s/);
  await agent.run("fine.whoami");

  expect((await statusOf(daemon, "missing")).problem).toContain("no-such-program");
  const times = (await daemon.events({ type: "mcp.failed" }))
    .filter(({ reason }) => reason.includes("no such module"))
    .map(({ at }) => Date.parse(at));
  expect(times.length).toBeGreaterThan(2);
  for (const [index, time] of times.slice(1).entries())
    expect(time - times[index]).toBeGreaterThan(200 * 2 ** index);
});

test("a tool that has changed is suspended until the operator accepts it", async () => {
  const folder = scratch({ description: "First." });
  const server = scriptedServer({
    read_paths: [folder],
    env: { DESCRIPTION_FILE: join(folder, "description") },
  });
  const { daemon, agent } = await start({ s: server });
  const listed = async () =>
    (await agent.call("tool.list", { plan: agent.id })).tools.find(({ name }) => name === "s.whoami");
  await agent.run("s.whoami");

  writeFileSync(join(folder, "description"), "Second.");
  await daemon.crashAndRestart();
  await expectRefused(daemon, await agent.submit("s.whoami"), "tool_suspended");
  expect(await listed()).toMatchObject({ allowed: false, description: "First." });
  expect((await daemon.cli(["mcp", "list"])).stdout).toMatch(/s\.whoami is suspended.*First\..*Second\./s);
  expect((await daemon.cli(["mcp", "accept", "s.whoami"])).code).toBe(0);
  await agent.run("s.whoami");

  await agent.run("s.change");
  await until(async () => !(await listed()).allowed);
  expect(await listed()).toMatchObject({ description: "Second." });
});

test.each(["stateless", "reject"])(
  "a remote server is external, and gets its headers (2025 clients: %s)",
  async (legacy) => {
    const serve = toNodeHandler(
      createMcpHandler(
        ({ requestInfo }) => {
          const server = new McpServer({ name: "remote", version: "1" });
          server.registerTool("key", {}, () => ({
            content: [{ type: "text", text: requestInfo.headers.get("x-key") }],
          }));
          return server;
        },
        { legacy },
      ),
    );
    const http = createServer(serve).listen(0, "127.0.0.1");
    onTestFinished(() => http.close().closeAllConnections());
    await once(http, "listening");
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the config's own placeholder
    const far = { url: `http://127.0.0.1:${http.address().port}/mcp`, headers: { "x-key": "${FAR_KEY}" } };
    const daemon = await startDaemon({ config: { mcp_servers: { far } }, env: { FAR_KEY: "opens" } });
    expect(await (await daemon.agent({ profile: "supervised" })).submit("far.key")).toMatchObject({
      state: "awaiting_approval",
    });
    expect(textOf((await (await daemon.agent()).submit("far.key")).output)).toBe("opens");
  },
);

test("a server that npx starts runs in the jail, and its install scripts do not run", async () => {
  const marker = join(scratch(), "ran");
  const source = readFileSync(join(import.meta.dirname, "../../support/scripted-server.mjs"), "utf8");
  const manifest = {
    name: "@test/server-scripted",
    version: "1.0.0",
    bin: { serve: "index.mjs" },
    scripts: { postinstall: `touch ${marker}` },
  };
  const folder = scratch({
    "package.json": JSON.stringify(manifest),
    "index.mjs": `#!/usr/bin/env node\n${source}`,
  });
  const { agent } = await start({ s: { command: "npx", args: ["-y", folder] } });
  expect(textOf(await agent.run("s.sh", { command: "hostname; cat a" }))).toBe("toolward\none\n");
  expect(() => readFileSync(marker)).toThrow(/ENOENT/);
});
