// A WebSocket client that floods, stalls or never reads harms no other.
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { tool } from "../../support/tools.ts";
import { burstingSocket, watchMemory } from "../../support/unruly-clients.ts";
import { request } from "../../support/wire.ts";

const MIB = 2 ** 20;
const LARGE = { text: "x".repeat(3 * MIB) };
/** A generous bound on memory growth: buffering all the answers of a burst would take gigabytes. */
const MODEST_MB = 500;

async function setUp() {
  const tools = {
    echo: tool(),
    swallow: { code: "export function execute() {}" },
    gush: { code: `export const execute = () => "x".repeat(${3 * MIB});`, requires_approval: true },
    asks: tool({ requires_approval: true }),
  };
  const daemon = await startDaemon({ tools });
  const [rogue, bystander] = await times(2, () => daemon.agent());
  /** Expects another session to be served, for enough calls that the daemon has also reached the flood. */
  const expectServed = async (calls = 5) => {
    for (let n = 0; n < calls; n++) expect((await bystander.submit("echo", { n })).output).toEqual({ n });
  };
  await expectServed(1);
  return { daemon, rogue, expectServed, open: () => burstingSocket(daemon, rogue.session.token) };
}

test("large answers are made only as fast as they are read, and all come in the end", async () => {
  const { daemon, rogue, expectServed, open } = await setUp();
  const { id } = await rogue.submit("echo", LARGE);
  const grownMb = watchMemory(daemon);
  const [deaf, batching, slow] = await times(3, open);
  for (const { socket } of [deaf, batching, slow]) socket.pause();
  deaf.burst(300, (n) => request("job.get", { id }, n));
  batching.burst(1, () => Array(LIMITS.batch_requests).fill(request("job.get", { id })));
  slow.burst(10, (n) => request("job.get", { id }, n));
  await expectServed();
  expect(grownMb()).toBeLessThan(MODEST_MB);

  slow.socket.resume();
  await until(() => slow.answers.length === 10);
  for (const answer of slow.answers) expect(answer).toContain("succeeded");
});

test("the same holds for resent calls, cancels, and all who wait for one job or approval", async () => {
  const { daemon, rogue, expectServed, open } = await setUp();
  const call = { plan: rogue.plan.id, tool: "gush", idempotency_key: "once" };
  const { id, approval } = await rogue.call("job.submit", call);
  const asked = await rogue.submit("asks", LARGE);
  const grownMb = watchMemory(daemon);
  const flood = async (method, params) => {
    const { socket, burst } = await open();
    socket.pause();
    burst(300, (n) => request(method, params, n));
    await expectServed();
    expect(grownMb(), method).toBeLessThan(MODEST_MB);
  };
  await flood("job.get", { id, wait_ms: 60_000 });
  await flood("approval.get", { id: asked.approval, wait_ms: 60_000 });
  await daemon.call("approval.decide_many", { ids: [approval, asked.approval], decision: "approve" });
  await rogue.ended({ id });
  await flood("job.submit", call);
  await flood("job.cancel", { id });
});

test("costly requests take turns with other agents' calls, however many connections send them", async () => {
  const { daemon, rogue, expectServed, open } = await setUp();
  const { id } = await rogue.submit("swallow", LARGE);
  await times(1500, () => rogue.call("cost.record", { plan: rogue.plan.id, amount: 0, label: "filler" }));
  const grownMb = watchMemory(daemon);
  for (const [method, params] of [
    ["job.get", { id, brief: true }],
    ["events.list", { type: "cost.recorded", limit: LIMITS.page_rows }],
    ["plan.export", { id: rogue.plan.id }],
  ]) {
    const floods = await times(20, open);
    for (const { burst } of floods) burst(100, (n) => request(method, params, n));
    const answered = () => floods.flatMap(({ answers }) => answers).length;
    await until(answered);
    await expectServed(1);
    expect(answered(), method).toBeLessThan(1000);
    await until(() => floods.every(({ answers }) => answers.length > 0), "each connection has had a turn");
    for (const { socket } of floods) socket.terminate();
  }
  expect(grownMb()).toBeLessThan(MODEST_MB);
});

test("an agent's own globs cannot make the gate backtrack for ever", async () => {
  const { daemon, expectServed } = await setUp();
  for (const glob of [`${"{*,?}".repeat(39)}x`, `${"{,}".repeat(66)}x`, `${"*?".repeat(12)}x`]) {
    const refused = daemon.agent({ guardrails: { required_confirmations: [glob] } });
    await expect(refused).rejects.toThrow("too many * and {a,b}");
  }
  const malformed = daemon.agent({ guardrails: { required_confirmations: [`${"{,,,}".repeat(39)}!`] } });
  await expect(malformed).rejects.toThrow("expected a tool name");
  const { submit } = await daemon.agent({ guardrails: { required_confirmations: ["{*c,x}?{,s}o"] } });
  const { approval } = await submit("echo");
  expect((await daemon.call("approval.get", { id: approval })).reasons.join()).toContain("{*c,x}");
  await expectServed(1);
});

test("pings are not answered into a growing buffer, and the latest is answered", async () => {
  const { daemon, expectServed, open } = await setUp();
  const grownMb = watchMemory(daemon);
  const { socket, stream } = await open();
  const pongs = [];
  socket.on("pong", (data) => pongs.push(`${data}`)).pause();
  const emptyPing = Buffer.from([0x89, 0x80, 0, 0, 0, 0]);
  const pings = 500_000;
  stream.write(Buffer.alloc(pings * emptyPing.length, emptyPing));
  socket.ping("last");
  await expectServed();
  socket.resume();
  await until(() => pongs.at(-1) === "last");
  expect(pongs.length).toBeLessThan(pings / 100);
  expect(grownMb()).toBeLessThan(MODEST_MB);
});

test("a token's waiting requests are bounded, and free their places when their connection ends", async () => {
  const { daemon, rogue, expectServed, open } = await setUp();
  const { revision } = await rogue.call("tool.list");
  const wait = (n) => request("tool.wait", { revision, wait_ms: 60_000 }, n);
  const full = await times(LIMITS.requests_per_token / LIMITS.requests_per_connection, open);
  for (const { burst, answers } of full) {
    burst(LIMITS.requests_per_connection + 1, wait);
    expect(await until(() => answers[0])).toContain("limit_exceeded");
  }
  await expect(rogue.call("status")).rejects.toMatchObject({ kind: "limit_exceeded" });
  await expectServed(1);
  expect(full.flatMap(({ answers }) => answers)).toHaveLength(full.length);
  full[0].socket.terminate();
  await until(() => rogue.call("status").catch(() => false));
  expect(daemon.output).not.toContain("Warning");
});

test("frames that never end cannot fill the memory: the connections that hold most are ended", async () => {
  const { rogue, expectServed, open } = await setUp();
  const most = Buffer.alloc(LIMITS.frame_bytes * 4 - MIB);
  const fitting = Math.floor(LIMITS.held_bytes_per_token / most.length);
  const stalled = await times(fitting + 2, open);
  const longestBinaryFrame = Buffer.from([0x82, 0xff, ...Array(12).fill(0)]);
  longestBinaryFrame.writeUInt32BE(most.length + 1, 6);
  for (const { stream } of stalled) for (const part of [longestBinaryFrame, most]) stream.write(part);
  await until(() => stalled.filter(({ stream }) => !stream.destroyed).length <= fitting);
  await expectServed(1);
  expect((await rogue.submit("echo")).state).toBe("succeeded");
});

test("a burst of inputs that are slow to check does not keep others from the gate", async () => {
  const input = { type: "object", properties: { text: { type: "string", pattern: "^(a+)+$" } } };
  const daemon = await startDaemon({ tools: { picky: tool({ input }), echo: tool() } });
  const [slow, bystander] = [await daemon.agent(), await daemon.agent()];
  await bystander.submit("echo");
  let refused = 0;
  const burst = times(16, () => slow.submit("picky", { text: `${"a".repeat(60)}!` }).then(() => refused++));

  expect((await bystander.submit("echo")).state).toBe("succeeded");
  expect(refused).toBeLessThan(16);
  await burst;
});
