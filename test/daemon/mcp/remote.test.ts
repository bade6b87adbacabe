// A remote server that forgets its sessions, refuses calls, breaks its streams, and names its tools as it likes.
import { expect, test } from "vitest";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { textOf } from "../../support/mcp.ts";
import { configure, startRemote } from "../../support/remote-server.ts";
import { startWithManualClock } from "../limits/manual-clock.ts";

const KEY = "key-0123456789";
const failedFree = (words) => ({
  state: "failed",
  cost: 0,
  error: { message: expect.stringMatching(words) },
});

async function gate(daemon, remote, settings = {}) {
  await configure(daemon, { far: { url: remote.url, defaults: { cost: 1 }, ...settings } });
  const agent = await daemon.agent();
  return { agent, send: (n = 0, more = {}) => agent.submit("far.send", { n }, more) };
}

test("a call that meets an expired session runs once in a new one", async () => {
  const remote = await startRemote();
  const daemon = await startDaemon();
  const { send } = await gate(daemon, remote);
  await send();
  remote.sessions.clear();
  for (const job of await Promise.all([1, 2, 3].map((n) => send(n))))
    expect(job).toMatchObject({ state: "succeeded", attempts: 1, cost: 1 });
  expect(remote.ran).toHaveLength(4);
  expect(remote.sessions.size).toBe(1);

  for (const [status, words] of [[404], [400, "Bad Request: No valid session ID provided"]]) {
    remote.sent = 0;
    remote.onCall((response) => response.writeHead(status).end(words));
    expect(await send(status)).toMatchObject(failedFree(/keeps ending its sessions/));
    expect(remote.sent).toBe(2);
  }

  remote.onCall((response) => response.writeHead(401).end());
  expect(await send(5)).toMatchObject(failedFree(/toolward mcp login far/));
  remote.onCall(undefined);
  await send(6);
  expect((await daemon.call("mcp.list")).servers[0].state).toBe("running");
  remote.sessions.clear();
  remote.description = "Second.";
  expect(await send(7)).toMatchObject(failedFree(/suspended/));
  expect(remote.ran).toHaveLength(5);
});

test("a refused call has failed for free, one that may have run is unknown, and neither is sent again", async () => {
  const remote = await startRemote();
  const daemon = await startDaemon();
  const headers = { Authorization: `Bearer ${KEY}`, "X-Project-Key": "acme-platform" };
  const { send } = await gate(daemon, remote, { url: `${remote.url}?api_key=in-the-address`, headers });
  expect((await send()).output.structuredContent["x-project-key"]).toBe("acme-platform");
  const outcomeOf = async (handle) => {
    remote.sent = 0;
    remote.onCall(handle);
    const job = await (await daemon.agent()).submit("far.send");
    expect(remote.sent).toBe(1);
    return job;
  };
  for (const status of [400, 401, 403, 429]) {
    const job = await outcomeOf((response) =>
      response.writeHead(status).end(`not with ${KEY} at ${response.req.url}`),
    );
    expect(job).toMatchObject(
      failedFree(RegExp(`HTTP ${status} .*: not with \\[secret:login] at /mcp\\?api_key=\\[secret:login]`)),
    );
  }
  expect((await daemon.call("mcp.list")).servers[0].state).toBe("running");

  const stream = (response) => response.writeHead(200, { "content-type": "text/event-stream" });
  const elsewhere = await startServer();
  const uncertain = [
    (response) => response.writeHead(408).end(),
    (response) => response.writeHead(500).end(),
    (response) => response.destroy(),
    (response) => stream(response).end(": nothing\n\n"),
    (response) => stream(response).write(": nothing yet\n\n", () => response.destroy()) || true,
    (response) => response.writeHead(307, { location: elsewhere.url }).end(),
  ];
  for (const handle of uncertain)
    expect(await outcomeOf(handle), String(handle)).toMatchObject({ state: "unknown", cost: 1 });
  expect(elsewhere.requests).toEqual([]);
});

test("Retry-After is waited out if it is short, and otherwise keeps every call from being sent", async () => {
  const remote = await startRemote();
  const { daemon, skip } = await startWithManualClock({ holdsFromMs: 1100 });
  const { agent, send } = await gate(daemon, remote, { defaults: { cost: 1, timeout_ms: 3_600_000 } });
  const pauseOnce = (asked) =>
    remote.onCall((response) => {
      remote.onCall(undefined);
      return response.writeHead(429, { "retry-after": asked }).end();
    });
  const [mcp_retry_wait_ms, mcp_retry_after_ms] = [10_000, 3_600_000];
  const isWaitedOut = async (job) => {
    await skip(mcp_retry_wait_ms);
    return (await agent.call("job.get", { id: job.id })).state !== "running";
  };

  pauseOnce(mcp_retry_wait_ms / 1000);
  const waiting = await send(1, { wait_ms: 0 });
  await until(() => remote.sent === 1);
  await until(() => isWaitedOut(waiting));
  expect(await agent.ended(waiting)).toMatchObject({ state: "succeeded", attempts: 1, cost: 1 });
  expect(remote.sent).toBe(2);

  remote.onCall((response) => response.writeHead(429, { "retry-after": 0 }).end());
  expect(await send(2)).toMatchObject(failedFree(/HTTP 429/));
  expect(remote.sent).toBe(4);

  pauseOnce(mcp_retry_wait_ms / 1000 + 1);
  const { id } = await send(3, { wait_ms: 0 });
  await expect
    .poll(() => agent.call("job.get", { id }))
    .toMatchObject(failedFree(/HTTP 429.*try again in 11 s/));
  await skip(mcp_retry_wait_ms + 1000);

  pauseOnce(new Date(Date.now() + 100 * mcp_retry_after_ms).toUTCString());
  expect(await send(4)).toMatchObject(failedFree(/HTTP 429.*try again in 3600 s/));
  const requests = remote.server.requests.length;
  expect(await send(5)).toMatchObject(failedFree(/Retry-After/));
  expect(await (await daemon.agent()).submit("far.send")).toMatchObject(failedFree(/Retry-After/));
  expect(remote.server.requests).toHaveLength(requests);
  await skip(mcp_retry_after_ms);
  expect(await send(6)).toMatchObject({ state: "succeeded" });
});

test("names that differ only in odd characters, or past the length limit, stay different tools", async () => {
  const names = ["a b", "a/b", "a_b", `${"x".repeat(200)}1`, `${"x".repeat(200)}2`];
  const daemon = await startDaemon();
  const { agent } = await gate(daemon, await startRemote({ names }));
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
