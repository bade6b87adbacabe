// What a prune removes, and what it must leave correct.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { close, pruneAll, revoke, totalsOf } from "../../support/history.ts";
import { startServer } from "../../support/http.ts";
import { latchAgent, latched, times, untilRunning } from "../../support/jobs.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { breakStore, runSql } from "../../support/wire.ts";
import { agentIn } from "../../support/workspace.ts";

const tools = {
  echo: tool({ cost: 0.01 }),
  asks: tool({ requires_approval: true }),
  once: latched({ effect: "external", cost: 1 }),
};
const NOT_FOUND = { kind: "not_found" };

function rowsIn(daemon, ...tables) {
  const db = new Database(join(daemon.home, "toolward.db"), { readonly: true });
  const counts = tables.map((table) => db.prepare(`SELECT count(*) FROM ${table}`).pluck().get());
  db.close();
  return counts;
}

test("a prune keeps every total and cap, an undo, and each key that can still be resent", async () => {
  const daemon = await startDaemon({ tools, config: { max_daily_cost: 5 } });
  const workspace = scratch({ a: "old" });
  const [agent, revoked] = [await agentIn(daemon, workspace), await daemon.agent()];
  const send = (plan, input) => agent.submit("echo", input, { plan, idempotency_key: "mail", step: "send" });
  const bill = { plan: agent.id, amount: 4.97, label: "model", idempotency_key: "bill" };
  const keyed = await send(agent.id, { to: "ada" });
  const parked = await agent.submit("asks");
  await daemon.call("approval.decide", { id: parked.approval, decision: "deny" });
  await agent.write("a", "new");
  await agent.call("cost.record", bill);
  await agent.apply();
  const failed = await revoked.submit("echo", { fail: 1 });
  await revoke(daemon, revoked);
  const { audit: head } = await daemon.call("status");

  expect((await daemon.cli(["prune"])).stdout).toBe("Pruned 0 events, 0 jobs and 0 approvals.\n");
  expect((await daemon.cli(["prune", "--older-than", "30"])).code).toBe(2);
  expect((await daemon.cli(["prune", "--older-than", "6m"])).stderr).toContain("minutes or months");
  const found = { events: head.seq, jobs: 4, approvals: 1, anchor: head, held_by: [] };
  const dryRun = await daemon.cli(["prune", "--older-than", "0s", "--dry-run", "--json"]);
  expect(dryRun.json).toEqual({ ...found, head });
  const totals = await totalsOf(daemon);
  expect(await pruneAll(daemon)).toMatchObject(found);
  await daemon.crashAndRestart();

  expect(await totalsOf(daemon)).toEqual(totals);
  expect((await daemon.events())[0]).toMatchObject({
    type: "audit.pruned",
    context: { anchor: head, jobs: 4 },
  });
  await expect(daemon.call("job.get", { id: failed.id })).rejects.toMatchObject(NOT_FOUND);
  await expect(daemon.call("approval.get", { id: parked.approval })).rejects.toMatchObject(NOT_FOUND);
  await expect(daemon.call("plan.export", { id: agent.id })).rejects.toThrow("pruned");
  expect(await daemon.call("policy.replay", { profile: "manual" })).toMatchObject({ replayed: 0 });

  const { id: next } = await agent.call("plan.create");
  const { output, ...emptied } = keyed;
  expect(await send(next, { to: "ada" })).toEqual(emptied);
  expect(await agent.call("job.get", { id: keyed.id })).toEqual({ ...emptied, input: null });
  expect((await agent.call("job.list", { plan: agent.id })).jobs).toHaveLength(3);
  await expect(send(next, { to: "bob" })).rejects.toMatchObject({ kind: "conflict" });
  expect(await agent.call("cost.record", bill)).toMatchObject({ spent: 4.98 });
  expect((await agent.submit("echo", {}, { plan: next })).state).toBe("succeeded");
  await expectRefused(daemon, await agent.submit("echo", {}, { plan: next }), "budget_exceeded");
  await agent.undo();
  expect(readFileSync(join(workspace, "a"), "utf8")).toBe("old");

  await revoke(daemon, agent);
  await pruneAll(daemon);
  const perCall = ["jobs", "job_blocks", "emptied_jobs", "recorded_costs", "approvals", "steps"];
  expect(rowsIn(daemon, "events", ...perCall)).toEqual([1, ...perCall.map(() => 0)]);
});

test("the log is kept from the first event of a plan that is open or has a job without a verdict", async () => {
  const daemon = await startDaemon({ tools });
  const doubtful = await latchAgent(daemon);
  const unknown = await doubtful.begin("once");
  await untilRunning(daemon, unknown);
  await daemon.crashAndRestart();
  await close(daemon, doubtful);
  const open = await agentIn(daemon, scratch());
  await open.write("a", "staged");
  const parked = await open.submit("asks", { n: 1 });
  const storyOf = ({ plan: { id } }) =>
    Promise.all([
      daemon.events({ plan: id }),
      daemon.call("plan.export", { id }),
      daemon.call("job.list", { plan: id }),
    ]);
  const stories = [await storyOf(doubtful), await storyOf(open)];
  const [first, second] = stories.map(([events]) => events[0].seq);

  const { stdout } = await daemon.cli(["prune", "--older-than", "0s"]);
  expect(stdout).toContain(`Kept from event ${first}: The job ${unknown.id} awaits a verdict.
Kept from event ${second}: The plan ${open.id} is open.`);
  expect([await storyOf(doubtful), await storyOf(open)]).toEqual(stories);
  await daemon.call("unknown_job.resolve", { id: unknown.id, verdict: "no_effect" });
  expect(await pruneAll(daemon)).toMatchObject({ anchor: { seq: second - 1 }, held_by: [{ plan: open.id }] });

  await daemon.crashAndRestart();
  expect((await storyOf(open)).slice(1)).toEqual(stories[1].slice(1));
  await daemon.call("approval.decide", { id: parked.approval, decision: "approve" });
  expect(await open.ended(parked)).toMatchObject({ state: "succeeded", output: { n: 1 } });
  expect(await open.changes()).toEqual(["added a"]);
});

test("a notice that the webhook has not taken is kept until it has", async () => {
  const waiting = [];
  const server = await startServer({ "/slow": (_, response) => waiting.push(response) });
  const daemon = await startDaemon({ tools, config: { webhook: { url: `${server.url}/slow` } } });
  const agent = await daemon.agent();
  await agent.submit("asks");
  await close(daemon, agent);
  const [{ seq }] = await daemon.events({ type: "approval.requested" });
  expect(await pruneAll(daemon)).toMatchObject({ anchor: { seq: seq - 1 }, held_by: [{ seq }] });
  (await until(() => waiting[0])).end();
  await until(async () => (await pruneAll(daemon)).held_by.length === 0);
  expect(await daemon.events({ type: "approval.requested" })).toEqual([]);
});

test("a prune that is cut off leaves a sound log, and the next one ends it while calls go on", async () => {
  const daemon = await startDaemon({ tools });
  async function work() {
    const agent = await daemon.agent();
    // Enough to fill a block of the index.
    for (let round = 0; round < 3; round++)
      await times(700, (n) => agent.submit("echo", { n, text: "x".repeat(500) }));
    await revoke(daemon, agent);
  }
  await work();
  const totals = await totalsOf(daemon);
  runSql(
    daemon,
    "CREATE TRIGGER broken BEFORE DELETE ON events WHEN OLD.seq = 1100 BEGIN SELECT RAISE(ABORT, 'disk full'); END",
  );
  await expect(pruneAll(daemon)).rejects.toThrow("disk full");
  await daemon.crashAndRestart();
  const { ok, pruned } = await daemon.call("audit.verify");
  expect([ok, pruned.through > 0, pruned.through < 1100]).toEqual([true, true, true]);
  expect(rowsIn(daemon, "jobs", "events WHERE type = 'job.succeeded'").reduce((a, b) => a - b)).toBe(0);
  expect(await totalsOf(daemon)).toEqual(totals);
  runSql(daemon, "DROP TRIGGER broken");

  // Nothing is removed until the prune is recorded in the audit chain.
  const mend = breakStore(daemon, "NEW.type = 'audit.pruned'");
  await expect(pruneAll(daemon)).rejects.toThrow("disk full");
  expect((await daemon.call("audit.verify")).pruned).toEqual(pruned);
  mend();

  const bystander = await daemon.agent();
  let isOver = false;
  const pruning = Promise.all([pruneAll(daemon), pruneAll(daemon)]).finally(() => {
    isOver = true;
  });
  async function meanwhile(step) {
    while (!isOver) await step();
  }
  await Promise.all([
    pruning,
    meanwhile(async () => expect(await daemon.call("audit.verify")).toMatchObject({ ok: true })),
    meanwhile(async () => expect((await bystander.submit("echo")).state).toBe("succeeded")),
  ]);
  await revoke(daemon, bystander);
  await pruneAll(daemon);
  expect(rowsIn(daemon, "jobs", "outcomes", "event_blocks WHERE block = 0")).toEqual([0, 0, 0]);

  const sizeWhenStopped = () => daemon.stop().then(() => statSync(join(daemon.home, "toolward.db")).size);
  const size = await sizeWhenStopped();
  await daemon.start();
  await work();
  expect(await sizeWhenStopped()).toBeLessThan(size * 1.3);
});
