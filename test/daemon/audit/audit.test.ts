// P7: a change to the log is detected, and a subscriber gets every event once, in order.
import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { tool } from "../../support/tools.ts";
import { rawSocket, request, runSql } from "../../support/wire.ts";

const SAY = { code: "export function execute({ text, n = 1 }, ctx) { while (n--) ctx.log(text); }" };
const TOOLS = { echo: tool({ cost: 0.01 }), say: SAY, asks: tool({ requires_approval: true }) };
const seqsOf = (events) => events.map(({ seq }) => seq);

test("the export can be checked by the documented rule alone, whatever text it holds", async () => {
  const daemon = await startDaemon({ tools: TOOLS });
  const odd = ["half \ud83d pair \udc00", "nul \0 inside", '\ufeff\u2028\n"\\ 😀', '","hash":"0"}'];
  for (const text of odd) {
    const agent = await daemon.agent({ name: text });
    await agent.submit("say", { text }, { step: text });
    await agent.submit(text);
    await agent.call("cost.record", { plan: agent.plan.id, amount: 1, label: text });
    const { approval } = await agent.submit("asks", { text });
    await daemon.call("approval.decide", { id: approval, decision: "deny", reason: text });
    await agent.call("plan.close", { id: agent.plan.id });
  }
  await daemon.crashAndRestart();
  const logged = await daemon.events({ type: "job.log" });
  expect(logged.map(({ reason }) => reason)).toEqual(odd.map((text) => text.toWellFormed()));

  const lines = (await daemon.cli(["audit", "export"])).stdout.trimEnd().split("\n");
  let head = "0".repeat(64);
  for (const [index, line] of lines.entries()) {
    head = hash("sha256", head + line.slice(0, line.lastIndexOf(',"hash":')));
    expect(JSON.parse(line)).toMatchObject({ seq: index + 1, hash: head });
  }
  expect(await daemon.events()).toEqual(lines.map((line) => JSON.parse(line)));
  expect(await daemon.call("audit.verify", { head })).toMatchObject({ ok: true, events: lines.length });
});

test("an edited, removed or moved event is found, and a cut tail is by a saved head", async () => {
  const daemon = await startDaemon({ tools: TOOLS });
  const agent = await daemon.agent();
  await times(3, () => agent.submit("echo"));
  const { head } = await daemon.call("audit.verify");
  const edits = [
    "at",
    "type",
    "session",
    "plan",
    "job",
    "guard_name",
    "result",
    "reason",
    "context",
    "hash",
  ].map((column) => `UPDATE events SET ${column} = ifnull(${column}, '') || ' ' WHERE seq = 4`);
  const swap =
    "UPDATE events SET seq = seq - 99 WHERE seq IN (4, 5); UPDATE events SET seq = -90 - seq WHERE seq < 0";
  const restore = () => runSql(daemon, "DELETE FROM events; INSERT INTO events SELECT * FROM original");
  runSql(daemon, "CREATE TABLE original AS SELECT * FROM events");

  const closeUp = "DELETE FROM events WHERE seq = 4; UPDATE events SET seq = seq - 1 WHERE seq > 4";
  for (const sql of [...edits, swap, closeUp, "DELETE FROM events WHERE seq = 4"]) {
    restore();
    runSql(daemon, sql);
    expect(await daemon.call("audit.verify"), sql).toMatchObject({
      ok: false,
      events: 3,
      problem: { seq: 4 },
    });
  }
  expect(await daemon.cli(["audit", "verify"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("BROKEN"),
  });

  restore();
  runSql(daemon, "DELETE FROM events WHERE seq < 4");
  expect(await daemon.call("audit.verify")).toMatchObject({ ok: false, events: 0, problem: { seq: 1 } });

  // A running daemon knows where its log should end.
  restore();
  runSql(daemon, "DELETE FROM events WHERE seq > 6");
  expect(await daemon.call("audit.verify")).toMatchObject({ ok: false, problem: { seq: 7 } });

  await daemon.crashAndRestart();
  expect((await daemon.call("audit.verify")).ok).toBe(true);
  expect(await daemon.call("audit.verify", { head: head.hash })).toMatchObject({
    ok: false,
    problem: { message: expect.stringContaining("cut or rewritten") },
  });
  expect((await daemon.cli(["audit", "verify", "--head", head.hash])).code).toBe(1);
});

test("subscribers who join or resume under load get each event that is theirs once, in order", async () => {
  const daemon = await startDaemon({ tools: TOOLS });
  const [agent, other] = await times(2, () => daemon.agent());
  const second = await agent.call("plan.create");
  const watchers = [];
  async function watch(token, params, isTheirs) {
    const { exchange, events } = await rawSocket(daemon, token);
    await exchange(request("events.subscribe", params));
    watchers.push({ events, isTheirs });
  }
  for (const after of [0, 70, 300]) {
    await Promise.all([
      times(40, () => agent.submit("echo")),
      times(20, () => agent.submit("echo", {}, { plan: second.id })),
      times(40, () => other.submit("echo")),
      watch(undefined, { after }, ({ seq }) => seq > after),
      watch(undefined, { plan: other.plan.id }, ({ plan }) => plan === other.plan.id),
      watch(agent.session.token, {}, ({ session }) => session === agent.session.id),
      watch(
        agent.session.token,
        { plan: second.id, after },
        ({ plan, seq }) => plan === second.id && seq > after,
      ),
    ]);
  }
  const stored = await daemon.events();
  for (const { events, isTheirs } of watchers) {
    const expected = stored.filter(isTheirs);
    await until(() => events.length >= expected.length);
    expect(events).toEqual(expected);
  }

  const page = async (params) => seqsOf((await daemon.call("events.list", params)).events);
  expect(await page({ after: 5, limit: 3 })).toEqual([6, 7, 8]);
  expect(await page({ before: 600, limit: 300 })).toEqual(seqsOf(stored.slice(299, 599)));
  expect(await page({ limit: 1 })).toEqual([stored.length]);
  const { job } = stored.find((event) => event.job && event.plan === second.id);
  expect(await page({ job, plan: other.plan.id })).toEqual([]);
});

test("a subscriber that stalls is not buffered for, delays no one, and misses nothing", async () => {
  const daemon = await startDaemon({ tools: TOOLS });
  const agent = await daemon.agent();
  const { socket, events, exchange } = await rawSocket(daemon);
  await exchange(request("events.subscribe"));
  socket.pause();
  // Far more than the kernel's socket buffers hold.
  for (let job = 0; job < 16; job++) await agent.submit("say", { text: "x".repeat(4000), n: 480 });
  const last = await agent.submit("say", { text: "the end" });

  // The event is edited on disk.
  // If the subscriber gets the edited one, the daemon did not buffer it in memory.
  const edit = (reason) =>
    runSql(daemon, `UPDATE events SET reason = '${reason}' WHERE job = '${last.id}' AND type = 'job.log'`);
  edit("from disk");
  socket.resume();
  const { audit } = await daemon.call("status");
  await until(() => events.length >= audit.seq);
  edit("the end");
  expect(events.findLast(({ type }) => type === "job.log").reason).toBe("from disk");

  await agent.submit("echo");
  const { seq } = (await daemon.call("status")).audit;
  await until(() => events.length >= seq);
  expect(seqsOf(events)).toEqual(Array.from({ length: seq }, (_, index) => index + 1));
});
