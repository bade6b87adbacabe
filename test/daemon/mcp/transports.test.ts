// Servers that are made with the official SDKs, over each transport and revision.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer as OldServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { referenceServer, textOf } from "../../support/mcp.ts";
import { configure, startRemote } from "../../support/remote-server.ts";
import { scratch } from "../../support/system.ts";

const said = (text) => ({ content: [{ type: "text", text }] });

/** Its tool `cut` ends the stream. If `refusal` is set, each request gets that status. */
async function startSseServer() {
  const remote = { refusal: undefined, transport: undefined };
  const { url } = await startServer({
    async "/sse"({ method }, response) {
      if (method !== "GET" || remote.refusal)
        return response.writeHead(method === "GET" ? remote.refusal : 405).end();
      const server = new OldServer({ name: "old", version: "1" });
      server.registerTool("hello", {}, () => said("hello"));
      server.registerTool("cut", {}, () => new Promise(() => response.destroy()));
      remote.transport = new SSEServerTransport("/messages", response);
      await server.connect(remote.transport);
    },
    "/messages": ({ body }, response) =>
      remote.refusal
        ? response.writeHead(remote.refusal).end()
        : remote.transport.handlePostMessage(response.req, response, JSON.parse(body)),
  });
  return Object.assign(remote, { url: `${url}/sse` });
}

/** It speaks both revisions, keeps no sessions, and can refuse the later rounds of a call. */
async function startStatelessServer() {
  const remote = { description: "First.", listeners: [] };
  const handler = createMcpHandler(() => {
    const server = new Server(
      { name: "new", version: "1" },
      { capabilities: { tools: { listChanged: true } } },
    );
    server.setRequestHandler("tools/list", () => ({
      tools: ["hello", "twice"].map((name) => ({
        name,
        description: remote.description,
        inputSchema: { type: "object" },
      })),
    }));
    server.setRequestHandler("tools/call", ({ params }) => {
      return params.name === "twice"
        ? { resultType: "input_required", requestState: "half done" }
        : said("hello");
    });
    return server;
  });
  const serve = toNodeHandler(handler);
  const { url } = await startServer({
    "/mcp"({ headers, body }, response) {
      if (body.includes("half done")) return response.writeHead(429).end();
      if (headers["mcp-method"] === "subscriptions/listen") remote.listeners.push(response);
      serve(response.req, response, body.length > 0 ? JSON.parse(body) : undefined);
    },
  });
  return Object.assign(remote, { url: `${url}/mcp`, notify: handler.notify });
}

test("the older SSE is found, a server of 2026 is heard when it changes a tool, and an answer may take minutes", async () => {
  const preload = JSON.stringify(join(import.meta.dirname, "quick-undici-clock.cjs"));
  const daemon = await startDaemon({ env: { NODE_OPTIONS: `--require ${preload}` } });
  const [old, stateless, slow] = await Promise.all([startSseServer(), startStatelessServer(), startRemote()]);
  const defaults = { cost: 1 };
  const submit = async (tool) => (await daemon.agent()).submit(tool);
  const stateOf = async (name) => (await daemon.call("mcp.list")).servers.find((it) => it.name === name);

  expect(await configure(daemon, { old: { url: old.url, transport: "http" } })).toMatchObject([
    { tools: 0, problem: "HTTP 405 Method Not Allowed" },
  ]);
  await configure(daemon, {
    old: { url: old.url, defaults },
    new: { url: stateless.url, defaults },
    slow: { url: slow.server.redirect("/mcp", 307) },
  });
  slow.onCall(() => sleep(1500));
  const slowJob = submit("slow.send");

  const agent = await daemon.agent();
  expect(textOf((await agent.submit("old.hello")).output)).toBe("hello");
  old.refusal = 429;
  expect(await agent.submit("old.hello")).toMatchObject({ state: "failed", cost: 0 });
  old.refusal = undefined;
  expect(await agent.submit("old.cut")).toMatchObject({ state: "unknown", cost: 1 });
  expect(await agent.submit("old.hello")).toMatchObject({ state: "succeeded" });
  old.refusal = 401;
  expect((await submit("old.hello")).error.message).toContain("toolward mcp login old");

  // Its first round has run, so the refusal of the second does not say that nothing has.
  expect(await submit("new.twice")).toMatchObject({ state: "unknown", cost: 1 });
  expect(await agent.submit("new.hello")).toMatchObject({ state: "succeeded" });
  stateless.description = "Second.";
  stateless.notify.toolsChanged();
  await until(async () => (await stateOf("new")).suspended === 2);
  await expectRefused(daemon, await agent.submit("new.hello"), "tool_suspended");

  // Once it has stopped telling of changes, its tools are read again before a call.
  await daemon.call("mcp.accept", { name: "new" });
  stateless.description = "Third.";
  for (const response of stateless.listeners) response.destroy();
  await until(async () => (await agent.submit("new.hello")).error?.message.includes("suspended"));

  expect(await slowJob).toMatchObject({ state: "succeeded" });
});

test("a program that asks for roots is told of the workspace, unless it was given folders of its own", async () => {
  const workspace = scratch({ "docs/a.md": "a" });
  const daemon = await startDaemon({
    config: {
      mcp_servers: {
        all: referenceServer("filesystem"),
        docs: referenceServer("filesystem", `${workspace}/docs`),
      },
    },
  });
  const agent = await daemon.agent({ workspace });
  const allowedTo = async (server) =>
    textOf((await agent.submit(`${server}.list_allowed_directories`)).output)
      .split("\n")
      .slice(1);
  await expect.poll(() => allowedTo("all")).toEqual([workspace]);
  expect(await allowedTo("docs")).toEqual([`${workspace}/docs`]);
});
