// P4 and P8: crashes, stops, and a store that cannot be written.
import { hash } from "node:crypto";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { failedCommits } from "../../support/disks.ts";
import { latchAgent, latched, runsOf, times, untilRunning } from "../../support/jobs.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { breakStore, runSql } from "../../support/wire.ts";

const TOOLS = {
  again: latched({ idempotent: true, cost: 1 }),
  once: latched({ effect: "external", cost: 1 }),
  asks: tool({ requires_approval: true, cost: 1 }),
  write: tool({ effect: "write" }),
};

test.each(["SIGKILL", "SIGTERM"])(
  "after %s, waiting jobs go on, and no effect is repeated",
  async (signal) => {
    const config = { max_running_jobs_per_session: 3, drain_timeout_s: 0 };
    const daemon = await startDaemon({ tools: TOOLS, config });
    const agent = await latchAgent(daemon);
    const done = await agent.submit("once");
    const again = await agent.begin("again");
    const once = await agent.begin("once", {}, { idempotency_key: "mail" });
    const dear = await agent.begin("once", { usd: 5 });
    const queued = await agent.begin("once");
    const parked = await agent.submit("asks");
    expect(queued.state).toBe("queued");
    await untilRunning(daemon, again, once, dear);
    await until(async () => (await agent.call("session.get")).held === 8);

    await daemon.stop(signal);
    agent.release();
    await daemon.start();
    await daemon.call("approval.decide", { id: parked.approval, decision: "approve" });
    const jobs = [done, again, once, dear, queued, parked];
    expect(await Promise.all(jobs.map(agent.ended))).toMatchObject([
      done,
      { state: "succeeded", attempts: 2, cost: 2 },
      { state: "unknown", attempts: 1, cost: 1, error: { code: "interrupted" } },
      { state: "unknown", attempts: 1, cost: 5 },
      { state: "succeeded", attempts: 1, cost: 1 },
      { state: "succeeded", attempts: 1, cost: 1 },
    ]);
    expect((await agent.begin("once", {}, { idempotency_key: "mail" })).state).toBe("unknown");
    expect(await Promise.all(jobs.map((job) => runsOf(daemon, job)))).toEqual([1, 2, 1, 1, 1, 1]);
    expect(await agent.call("session.get")).toMatchObject({ spent: 11, held: 0 });
  },
);

test("a recovered job passes the gate again", async () => {
  const daemon = await startDaemon({ tools: { ...TOOLS, fickle: TOOLS.again } });
  const poor = await latchAgent(daemon, { max_cost: 1 });
  const rich = await latchAgent(daemon);
  const jobs = [await poor.begin("again"), await rich.begin("fickle")];
  await untilRunning(daemon, ...jobs);
  await daemon.stop("SIGKILL");
  daemon.writeTool("fickle", TOOLS.once);
  await daemon.start();
  for (const { id } of jobs) {
    const job = await daemon.call("job.get", { id, wait_ms: 30_000 });
    expect(job).toMatchObject({ state: "unknown", attempts: 1, cost: 1 });
    expect(job.error.message).toContain("not tried again");
  }
});

test("SIGTERM lets running jobs finish, starts no more, and deactivates", async () => {
  const config = { max_running_jobs_per_session: 1, drain_timeout_s: 50 };
  const daemon = await startDaemon({ tools: TOOLS, config });
  const agent = await latchAgent(daemon);
  const [running, queued] = await times(2, () => agent.begin("once"));
  await untilRunning(daemon, running);
  const exit = daemon.stop();
  // Another session has a free slot, so its job queues only once the drain has begun.
  const probe = await daemon.agent();
  await until(async () => (await probe.submit("once", {}, { wait_ms: 0 })).state === "queued");
  const answer = agent.ended(running);
  await agent.call("status");
  agent.release();
  expect((await answer).state).toBe("succeeded");
  expect(await exit).toBe(0);
  expect(existsSync(join(daemon.home, "daemon.json"))).toBe(false);

  await daemon.start();
  expect(await agent.ended(queued)).toMatchObject({ state: "succeeded", attempts: 1 });
  const story = (await daemon.events())
    .filter(({ type, plan }) => type.startsWith("daemon.") || plan === agent.plan.id)
    .map(({ type }) => type)
    .filter((type) => /^daemon|admitted|succeeded|deactivated/.test(type));
  const life = ["daemon.started", "job.admitted", "job.succeeded"];
  expect(story).toEqual([...life, "tool.deactivated", "daemon.stopped", ...life]);
});

test("a second daemon in one home is refused, and so is a database from a newer version", async () => {
  const daemon = await startDaemon();
  const serve = () => daemon.cli(["serve", "--port", "0"], { timeout: 30_000 });
  expect(await serve()).toMatchObject({ code: 1, stderr: expect.stringContaining(`(pid ${daemon.pid})`) });
  expect((await daemon.cli(["status", "--json"])).json.pid).toBe(daemon.pid);

  // As a newer daemon would leave it in a crash: with its last commits still in the write-ahead log.
  runSql(daemon, "PRAGMA user_version = 999");
  await daemon.stop("SIGKILL");
  const stored = () =>
    ["toolward.db", "toolward.db-wal"].map((name) => hash("sha1", readFileSync(join(daemon.home, name))));
  const before = stored();
  const commands = [
    ["start", "--port", "0"],
    ["audit", "verify"],
    ["audit", "export"],
    ["backup", join(scratch(), "new")],
  ];
  const refusal = { code: 1, stderr: expect.stringMatching(/format 999.*Upgrade/) };
  expect(await serve()).toMatchObject(refusal);
  for (const answer of await Promise.all(commands.map((args) => daemon.cli(args))))
    expect(answer).toMatchObject(refusal);
  expect(stored()).toEqual(before);
});

test("a store that cannot be written refuses work, loses no outcome and raises no false alarm", async () => {
  const daemon = await startDaemon({ tools: TOOLS });
  const agent = await latchAgent(daemon);
  const plan = agent.plan.id;
  const running = await agent.begin("once");
  const parked = await agent.submit("asks");
  await untilRunning(daemon, running);
  const heard = [];
  await daemon.operator.subscribe({}, (event) => heard.push(event));
  const { uptime_s: _, hosts: __, ...before } = await daemon.call("status");

  const mend = breakStore(daemon);
  const refusals = await Promise.allSettled([
    agent.submit("again", {}, { idempotency_key: "first try" }),
    agent.call("cost.record", { plan, amount: 1, label: "model", idempotency_key: "first try" }),
    agent.call("plan.close", { id: plan }),
    daemon.call("approval.decide", { id: parked.approval, decision: "approve" }),
    daemon.call("daemon.pause"),
    daemon.call("session.create"),
  ]);
  for (const { reason } of refusals)
    expect(reason).toMatchObject({
      kind: "storage_unavailable",
      message: expect.stringContaining("disk full"),
    });
  const failures = await until(() => failedCommits(daemon));
  agent.release();
  await until(() => failedCommits(daemon) > failures + 1);
  expect(await daemon.call("status")).toMatchObject(before);

  mend();
  expect(await agent.ended(running)).toMatchObject({ state: "succeeded", attempts: 1, cost: 1 });
  expect((await agent.submit("again", {}, { idempotency_key: "first try" })).state).toBe("succeeded");
  expect(await agent.call("plan.get", { id: plan })).toMatchObject({ state: "open", steps: 2, spent: 2 });
  expect(await daemon.events({ type: "job.log" })).toHaveLength(2);
  expect(await daemon.call("audit.verify")).toMatchObject({ ok: true });
  const stored = await daemon.events();
  await expect.poll(() => heard).toEqual(stored);
});

test("queued writes whose start cannot be recorded do not run, and keep their order", async () => {
  const daemon = await startDaemon({ tools: { ...TOOLS, held: latched({ effect: "write" }) } });
  const agent = await latchAgent(daemon);
  const first = await agent.begin("held");
  const rest = await times(30, (n) => agent.submit("write", { n }, { wait_ms: 0 }));
  await untilRunning(daemon, first);
  const mend = breakStore(daemon, "NEW.type = 'job.admitted'");
  agent.release();
  await until(() => failedCommits(daemon) > 1);
  expect(await daemon.events({ type: "job.log" })).toHaveLength(1);
  mend();
  await Promise.all(rest.map(agent.ended));
  const ran = await daemon.events({ type: "job.log" });
  expect(ran.map(({ job }) => job)).toEqual([first, ...rest].map(({ id }) => id));
});

test("a start removes a jail that a crash has left, though the kernel has locked its overlay's folders", async () => {
  const home = scratch({ "jails/jail-left/work/work/incompat/volatile/dirty": "" });
  chmodSync(join(home, "jails/jail-left/work/work"), 0);
  await startDaemon({ home });
  expect(existsSync(join(home, "jails/jail-left"))).toBe(false);
});
