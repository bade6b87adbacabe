// The limits on sockets, and on what waits in them.
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { tool } from "../../support/tools.ts";
import { burstingSocket, httpHead, mcpHeaders, tcp } from "../../support/unruly-clients.ts";
import { request } from "../../support/wire.ts";
import { expectBounds, growing, outcomeOf, text } from "./bound.ts";

const ended = (sockets) => sockets.filter(({ destroyed }) => destroyed);
const health = async (daemon) => (await fetch(`http://127.0.0.1:${daemon.port}/healthz`)).status;

test("WebSockets are bounded for a token and in all, but an agent with none and the operator get in", async () => {
  const daemon = await startDaemon();
  const { connections, connections_per_token } = LIMITS;
  const sessions = await times(connections / connections_per_token + 1, () => daemon.call("session.create"));
  const newcomer = sessions.pop();
  const open = ({ token }) => daemon.connect(token);
  const refusal = "Too many connections are open";
  await expectBounds([["connections_per_token", growing(() => open(sessions[0]), 100), refusal]]);

  // The operator has one connection, and the first session its maximum. The last stays below its own limit.
  const openAnother = (n) =>
    n <= connections_per_token || open(sessions[Math.floor((n - 1) / connections_per_token)]);
  await expectBounds([["connections", growing(openAnother, 100), refusal]]);
  await open(newcomer);
  expect(await outcomeOf(() => open(newcomer))).toContain(refusal);
  await open({ token: daemon.operatorToken });
});

test("waiting requests are bounded for a connection and for a token", async () => {
  const daemon = await startDaemon();
  const { token } = await daemon.call("session.create");
  const { revision } = await daemon.call("tool.list");
  /** An attempt that sends the nth request on a client, while all earlier ones are still unanswered. */
  const attemptOn =
    (client, waiting = 0) =>
    (number) => {
      for (; waiting < number - 1; waiting++)
        client.call("tool.wait", { revision, wait_ms: 60_000 }).catch(() => {});
      return client.call("session.get");
    };
  const { requests_per_connection: each, requests_per_token } = LIMITS;
  const [first, ...others] = await times(requests_per_token / each + 1, () => daemon.connect(token));
  await expectBounds([["requests_per_connection", attemptOn(first), "may have # requests waiting"]]);
  // The token's limit leaves the last connection only two requests,
  // so the connection's limit is not what refuses.
  const last = others.pop();
  for (const other of others) await attemptOn(other)(each - 1);
  await expectBounds([
    ["requests_per_token", attemptOn(last, each + others.length * (each - 2)), "a token #"],
  ]);
});

test("a peer that leaves its answers unread has its requests wait until it reads", async () => {
  const daemon = await startDaemon({ tools: { echo: tool() } });
  const { plan, session, submit } = await daemon.agent();
  const { id } = await submit("echo", { text: text(LIMITS.send_buffer_bytes) });
  const { socket, burst, answers } = await burstingSocket(daemon, session.token);
  const spent = async () => (await daemon.call("cost.report")).total;
  // Far more than the kernel's own buffers take.
  const reads = 30;
  socket.pause();
  burst(reads, (n) => request("job.get", { id }, n));
  burst(1, () => request("cost.record", { plan: plan.id, amount: 1, label: "last" }));
  // Each commit lets the event loop serve the client, which needs at most one turn for each request.
  for (let n = 0; n < 3 * reads; n++) await daemon.call("daemon.resume");
  expect(await spent()).toBe(0);
  socket.resume();
  await until(() => answers.length > reads);
  expect(await spent()).toBe(1);
});

test("HTTP requests are bounded in their headers, in a pipeline, and in the bytes that a token holds", async () => {
  const daemon = await startDaemon();
  const ask = async (head, count = 1) => {
    const socket = await tcp(daemon, head.repeat(count));
    const isAnswered = () => socket.heard.split("200 OK").length > count;
    await until(() => isAnswered() || socket.destroyed);
    if (!isAnswered()) throw new Error(`ended after ${socket.heard}`);
  };
  const head = (bytes) => httpHead(daemon, "GET /healthz", { filler: text(bytes) });
  // Node counts names and values, and not the punctuation between them.
  await ask(head(LIMITS.http_head_bytes - head(0).length));
  expect(await outcomeOf(() => ask(head(LIMITS.http_head_bytes)))).toContain(
    "431 Request Header Fields Too Large",
  );
  await expectBounds([["pipelined_requests", (n) => ask(head(1), n), "ended"]]);

  const { token } = await daemon.call("session.create");
  const begin = (bytes) =>
    tcp(daemon, httpHead(daemon, "POST /mcp", { ...mcpHeaders(token), "content-length": bytes }));
  const large = await times(LIMITS.held_bytes_per_token / LIMITS.frame_bytes, () =>
    begin(LIMITS.frame_bytes),
  );
  expect(await health(daemon)).toBe(200);
  expect(ended(large)).toHaveLength(0);
  const small = await begin(1);
  await expect.poll(() => ended(large).length).toBe(1);
  expect(small.destroyed).toBe(false);
});

test("past the limit of sockets without a token, the oldest is ended", async () => {
  const daemon = await startDaemon();
  const sockets = [];
  while (sockets.length < LIMITS.anonymous_sockets) sockets.push(await tcp(daemon));
  sockets.at(-1).write(httpHead(daemon, "GET /healthz"));
  await until(() => sockets.at(-1).heard);
  expect(ended(sockets)).toHaveLength(0);
  expect(await health(daemon)).toBe(200);
  await expect.poll(() => sockets[0].destroyed).toBe(true);
  expect(sockets[1].destroyed).toBe(false);
});

// Node runs this timeout in native code, which the manual clock cannot move, so the test really waits.
test("a request that never finishes arriving ends its socket", async () => {
  const daemon = await startDaemon();
  const { token } = await daemon.call("session.create");
  const head = httpHead(daemon, "POST /mcp", { ...mcpHeaders(token), "content-length": 100 });
  const stalled = [await tcp(daemon, head.slice(0, -2)), await tcp(daemon, `${head}{`)];
  expect(await health(daemon)).toBe(200);
  expect(ended(stalled)).toHaveLength(0);
  await expect
    .poll(() => ended(stalled).length, { timeout: 2 * LIMITS.http_stall_ms, interval: 250 })
    .toBe(2);
  for (const { heard } of stalled) expect(heard).toContain("408 Request Timeout");
}, 120_000);
