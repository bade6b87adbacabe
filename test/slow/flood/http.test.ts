// An HTTP client that floods, stalls or never reads harms no other, with a token or without.
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { mcpClient, textOf } from "../../support/mcp.ts";
import { tool } from "../../support/tools.ts";
import { httpHead, mcpHeaders, tcp, watchMemory } from "../../support/unruly-clients.ts";

const stillOpen = (sockets) => sockets.filter(({ destroyed }) => !destroyed);

async function setUp() {
  const daemon = await startDaemon({ tools: { echo: tool(), asks: tool({ requires_approval: true }) } });
  /** Expects a well-behaved client to be served, on new connections to each endpoint. */
  const expectServed = async () => {
    const { submit, session } = await daemon.agent();
    expect((await submit("echo")).state).toBe("succeeded");
    expect(textOf(await (await mcpClient(daemon, "2.x", session)).call("echo", { n: 1 }))).toBe('{"n":1}');
    expect((await fetch(`http://127.0.0.1:${daemon.port}/`)).status).toBe(200);
  };
  return { daemon, expectServed };
}

test("sockets without a token make room for newer ones, and push out none that has one", async () => {
  const { daemon, expectServed } = await setUp();
  const agent = await daemon.agent();
  const waiting = (await mcpClient(daemon, "2.x", agent.session)).call("asks", { n: 2 });
  const { id } = await until(async () => (await daemon.call("approval.list")).approvals[0]);

  const halves = [
    "",
    httpHead(daemon, "GET /rpc", { connection: "upgrade", upgrade: "websocket" }).slice(0, -4),
    `${httpHead(daemon, "POST /login", { "content-length": 1000 })}half`,
    `${httpHead(daemon, "POST /mcp", { "content-length": 1000 })}half`,
  ];
  const strangers = [];
  for (let n = 0; n < LIMITS.anonymous_sockets + 100; n++) strangers.push(await tcp(daemon, halves[n % 4]));
  await expectServed();
  await until(() => stillOpen(strangers.slice(0, 100)).length === 0, "the oldest have been ended");
  expect(strangers.at(-4).destroyed).toBe(false);

  await daemon.call("approval.decide", { id, decision: "approve" });
  expect(textOf(await waiting)).toBe('{"n":2}');
});

test("requests for the page that are never read are not answered into memory", async () => {
  const { daemon, expectServed } = await setUp();
  await expectServed();
  const grownMb = watchMemory(daemon);
  const get = httpHead(daemon, "GET /page.js");
  const deaf = await times(4, async () => (await tcp(daemon, get.repeat(2000))).pause());
  await expectServed();
  expect(grownMb()).toBeLessThan(300);
  await until(() => stillOpen(deaf.map((socket) => socket.resume())).length === 0);

  const modest = await tcp(daemon, httpHead(daemon, "GET /healthz").repeat(LIMITS.pipelined_requests));
  await until(() => modest.heard.split("200 OK").length > LIMITS.pipelined_requests);
});

test("a token's requests to /mcp are bounded in number, and their bodies in bytes", async () => {
  const { daemon, expectServed } = await setUp();
  const begin = ({ token }, length) =>
    tcp(daemon, `${httpHead(daemon, "POST /mcp", { ...mcpHeaders(token), "content-length": length })}{`);

  const many = await daemon.call("session.create");
  const slow = await times(LIMITS.connections_per_token + 1, () => begin(many, 100));
  await until(() => slow.some(({ heard }) => heard.includes("429")));
  await expectServed();
  expect(slow.filter(({ heard }) => heard)).toHaveLength(1);
  for (const socket of slow) socket.destroy();
  await until(() => mcpClient(daemon, "2.x", many).catch(() => false), "their places are free again");

  const large = await daemon.call("session.create");
  const fitting = LIMITS.held_bytes_per_token / LIMITS.frame_bytes;
  const heavy = await times(fitting + 5, () => begin(large, LIMITS.frame_bytes));
  await until(() => stillOpen(heavy).length === fitting);
  await expectServed();
});
