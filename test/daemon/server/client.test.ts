// The shipped client: it outlives the connection, and nothing that it resends happens twice.
import { once } from "node:events";
import { createServer, connect as dial } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { connect } from "../../../src/client/index.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";

const TOOLS = {
  mail: tool({ effect: "external", cost: 1 }),
  asks: tool({ requires_approval: true }),
};

/** Stands between a client and the daemon, and can lose the daemon's answers and then the connection. */
async function startRelay(daemon) {
  const pairs = [];
  const server = createServer((near) => {
    const far = dial(daemon.port, "127.0.0.1");
    for (const socket of [near, far]) socket.on("error", () => {});
    near.once("data", (head) => {
      far.write(`${head}`.replace(/^Host: .*/im, `Host: 127.0.0.1:${daemon.port}`));
      near.pipe(far).pipe(near);
    });
    pairs.push([near, far]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    for (const socket of pairs.splice(0).flat()) socket.destroy();
  };
  onTestFinished(() => {
    server.close();
    cut();
  });
  const loseAnswers = () => {
    for (const [near, far] of pairs) far.unpipe(near);
  };
  return { url: `ws://127.0.0.1:${server.address().port}/rpc`, loseAnswers, cut };
}

test("when answers are lost, keyed calls are resent and done once, and others are reported in doubt", async () => {
  const daemon = await startDaemon({ tools: TOOLS });
  const { session, plan } = await daemon.agent();
  const relay = await startRelay(daemon);
  const client = await daemon.connect(session.token, { url: relay.url });
  relay.loseAnswers();
  const answers = Promise.allSettled([
    client.call("job.submit", { plan: plan.id, tool: "mail" }),
    client.call("cost.record", { plan: plan.id, amount: 10, label: "model" }),
    client.call("plan.create"),
    client.call("status"),
  ]);
  const totals = async () => {
    const { spend, plans } = await daemon.call("status");
    return [spend.total, plans.open];
  };
  await expect.poll(totals).toEqual([11, 2]);
  relay.cut();
  expect(await answers).toMatchObject([
    { value: { state: "succeeded", attempts: 1 } },
    { value: { spent: 11 } },
    { reason: { kind: "connection_lost" } },
    { value: { pid: daemon.pid } },
  ]);
  expect(await totals()).toEqual([11, 2]);
});

test("a search of the log is a read, and is resent", async () => {
  const daemon = await startDaemon();
  const relay = await startRelay(daemon);
  const client = await daemon.connect(daemon.operatorToken, { url: relay.url });
  relay.loseAnswers();
  const found = client.call("audit.search", { type: "daemon.started" });
  relay.cut();
  expect((await found).events).toHaveLength(1);
});

test("calls, a wait for approval and a subscription all carry on across a crash", async () => {
  const daemon = await startDaemon({ tools: TOOLS });
  const { session, plan } = await daemon.agent();
  const states = [];
  const client = await daemon.connect(session.token, { onState: (state) => states.push(state) });
  const heard = [];
  await client.subscribe({}, (event) => heard.push(event));
  const approved = client.run({ plan: plan.id, tool: "asks", input: { n: 1 } });
  const { id } = await until(async () => (await daemon.call("approval.list")).approvals[0]);

  const mails = times(100, (n) => client.run({ plan: plan.id, tool: "mail", input: { sleep_ms: n * 5 } }));
  await until(() => heard.some(({ type }) => type === "job.succeeded"));
  await daemon.stop("SIGKILL");
  await until(() => states.includes("offline"));
  const madeOffline = client.call("plan.create");
  await daemon.start();
  await daemon.call("approval.decide", { id, decision: "approve" });

  expect((await approved).output).toEqual({ n: 1 });
  expect((await madeOffline).state).toBe("open");
  for (const job of await mails)
    expect(job).toMatchObject({ state: expect.stringMatching(/^(succeeded|unknown)$/), attempts: 1 });
  expect((await client.call("session.get")).spent).toBe(100);
  const { events } = await client.call("events.list", { after: 0, limit: 10_000 });
  await expect.poll(() => heard).toEqual(events);
  expect(states).toEqual(["offline", "online"]);
});

test("a client that cannot go on says why", async () => {
  await expect(connect({ home: scratch() })).rejects.toMatchObject({
    kind: "unreachable",
    message: expect.stringContaining("toolward start"),
  });
  const daemon = await startDaemon({ tools: TOOLS });
  for (const token of [undefined, "", "tw_wrong", "two\nlines"])
    await expect(connect({ home: daemon.home, token })).rejects.toMatchObject({ kind: "unauthorized" });

  const agent = await daemon.agent();
  await expect(agent.submit("mail", { text: "x".repeat(LIMITS.frame_bytes) })).rejects.toMatchObject({
    kind: "limit_exceeded",
  });
  await expect(agent.call("job.get", { id: 7 })).rejects.toMatchObject({ faults: [{ path: ["id"] }] });
  await daemon.call("session.revoke", { id: agent.session.id });
  await expect(agent.call("status")).rejects.toMatchObject({ kind: "unauthorized" });

  const impatient = await daemon.connect(daemon.operatorToken, { reconnect_ms: 100 });
  await daemon.stop();
  await expect(impatient.call("status")).rejects.toMatchObject({ kind: "unreachable" });
});

test("a cap that is not a number is refused, and does not become no cap", async () => {
  const daemon = await startDaemon();
  await expect(daemon.call("session.create", { max_cost: Number("5,00") })).rejects.toThrow(
    "max_cost: expected a finite number, got NaN",
  );
  expect((await daemon.call("session.list")).sessions).toEqual([]);
});
