// A remote server that keeps sessions, forgets them, and names its tools as it likes.
import { expect, test } from "vitest";
import { expectRefused, startDaemon } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { textOf } from "../../support/mcp.ts";

/**
 * Starts a daemon and the server. `ran` lists the server's calls.
 * If `refusal` is set, every call gets that status.
 */
async function startWithRemote(names) {
  const remote = { sessions: new Set(), ran: [], description: "First.", refusal: undefined };
  const methods = {
    initialize({ protocolVersion }, response) {
      const id = crypto.randomUUID();
      remote.sessions.add(id);
      response.setHeader("mcp-session-id", id);
      return { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "far", version: "1" } };
    },
    "tools/list": () => ({
      tools: names.map((name) => ({
        name,
        description: remote.description,
        inputSchema: { type: "object" },
      })),
    }),
    "tools/call"({ name }) {
      remote.ran.push(name);
      return { content: [{ type: "text", text: name }] };
    },
  };
  function answer({ method: verb, headers, body }, response) {
    if (verb !== "POST") return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(body);
    if (method !== "initialize" && !remote.sessions.has(headers["mcp-session-id"]))
      return response.writeHead(404).end();
    if (id === undefined) return response.writeHead(202).end();
    if (method === "tools/call" && remote.refusal) return response.writeHead(remote.refusal).end();
    const result = methods[method](params, response);
    response
      .setHeader("content-type", "application/json")
      .end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  }
  const server = await startServer({ "/mcp": answer });
  const far = { url: `${server.url}/mcp`, defaults: { cost: 1 } };
  const daemon = await startDaemon({ config: { mcp_servers: { far } } });
  const callsSent = () => server.requests.filter(({ body }) => body.includes("tools/call")).length;
  return { remote, daemon, callsSent, agent: await daemon.agent() };
}

test("a call that meets an expired session runs once in a new one, and no other failure is sent again", async () => {
  const { remote, agent, callsSent } = await startWithRemote(["send"]);
  const send = (n) => agent.submit("far.send", { n });
  await send(0);
  remote.sessions.clear();
  for (const job of await Promise.all([1, 2, 3].map(send)))
    expect(job).toMatchObject({ state: "succeeded", attempts: 1, cost: 1 });
  expect(remote.ran).toHaveLength(4);
  expect(remote.sessions.size).toBe(1);

  let before = callsSent();
  remote.refusal = 404;
  expect(await send(4)).toMatchObject({
    state: "failed",
    cost: 0,
    error: { message: expect.stringContaining("did not run") },
  });
  expect(callsSent() - before).toBe(2);

  before = callsSent();
  remote.refusal = 500;
  expect(await send(5)).toMatchObject({ state: "unknown", cost: 1 });
  expect(callsSent() - before).toBe(1);

  remote.refusal = undefined;
  await send(6);
  remote.sessions.clear();
  remote.description = "Second.";
  expect(await send(7)).toMatchObject({
    state: "failed",
    cost: 0,
    error: { message: expect.stringContaining("suspended") },
  });
  expect(remote.ran).toHaveLength(5);
});

test("names that differ only in odd characters, or past the length limit, stay different tools", async () => {
  const names = ["a b", "a/b", "a_b", `${"x".repeat(200)}1`, `${"x".repeat(200)}2`];
  const { daemon, agent } = await startWithRemote(names);
  const { tools, broken } = await daemon.call("tool.list");
  const answers = {};
  for (const { name } of tools.filter(({ runtime }) => runtime === "mcp"))
    answers[textOf((await agent.submit(name)).output)] = name;
  expect(Object.keys(answers).sort()).toEqual(names);
  expect(answers).toMatchObject({ a_b: "far.a_b", "a b": expect.stringMatching(/^far\.a_b_[0-9a-f]{8}$/) });
  expect(broken).toEqual([]);

  const wary = await daemon.agent({ profile: { guards: { tool_denylist: ["far.a_b*"] } } });
  await expectRefused(daemon, await wary.submit(answers["a/b"]), "tool_denied");
});
