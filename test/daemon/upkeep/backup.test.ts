// A backup is a complete and consistent home, or it does not exist.
import { existsSync, globSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { close, totalsOf } from "../../support/history.ts";
import { latchAgent, latched, runsOf, times, untilRunning } from "../../support/jobs.ts";
import { runCli, scratch } from "../../support/system.ts";
import { tool, writeTool } from "../../support/tools.ts";
import { agentIn } from "../../support/workspace.ts";

const tools = { echo: tool({ cost: 0.01 }), once: latched({ effect: "external" }) };

test("a backup of a stopped home is private, and a daemon started on it knows and can do the same", async () => {
  const home = scratch();
  writeTool(join(home, "own-tools"), "asks", tool({ requires_approval: true }));
  const daemon = await startDaemon({ home, config: { tools: ["own-tools"], max_daily_cost: 7 } });
  const workspace = scratch({ a: "old", b: "old" });
  const [applied, open] = await times(2, () => agentIn(daemon, workspace));
  await applied.write("a", "applied");
  await applied.apply();
  await open.write("b", "first");
  await open.write("b", "second");
  const parked = await open.submit("asks");
  const secret = await daemon.call("secret.set", { name: "KEY", value: "hunter22", hosts: ["example.com"] });
  const totals = await totalsOf(daemon);
  await daemon.stop("SIGKILL");

  const parent = scratch();
  const path = join(parent, "nightly/1");
  const { json: backup } = await daemon.cli(["backup", "nightly/1", "--json"], { cwd: parent });
  expect(backup.path).toBe(path);
  const shared = [".", ...readdirSync(path, { recursive: true })].filter(
    (it) => statSync(join(path, it)).mode & 0o077,
  );
  expect(shared).toEqual([]);
  expect(await daemon.cli(["backup", path])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("not empty"),
  });

  symlinkSync(workspace, join(parent, "link"));
  for (const [target, why] of [
    [join(workspace, "new/backup"), "inside the workspace"],
    [join(parent, "link/backup"), "inside the workspace"],
    [join(home, "stages/backup"), "inside the home"],
    [join(workspace, "a/backup"), "is a file"],
    ["", "the current folder"],
  ]) {
    const refused = await daemon.cli(["backup", target], { cwd: scratch() });
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining(why) });
  }
  expect(readdirSync(workspace)).toEqual(["a", "b"]);

  rmSync(globSync(join(home, "undo/*/*"))[0]);
  const failed = await daemon.cli(["backup", join(parent, "nightly/2")]);
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining("No backup was made") });
  expect(readdirSync(join(parent, "nightly"))).toEqual(["1"]);
  rmSync(home, { recursive: true });

  const restored = await startDaemon({ home: path });
  expect(restored.operatorToken).toBe(daemon.operatorToken);
  expect(await totalsOf(restored)).toEqual(totals);
  expect(await restored.call("secret.list")).toEqual({ secrets: [secret] });
  expect(await restored.call("audit.verify", { head: backup.head.hash })).toMatchObject({ ok: true });
  expect(await restored.events({ type: "daemon.restored" })).toMatchObject([
    { context: { backup_at: backup.at } },
  ]);
  await restored.call("approval.decide", { id: parked.approval, decision: "approve" });
  const agent = await restored.connect(open.session.token);
  expect((await agent.call("job.get", { id: parked.id, wait_ms: 30_000 })).state).toBe("succeeded");
  const { checkpoints } = await agent.call("plan.checkpoints", { id: open.id });
  await agent.call("plan.rollback", { id: open.id, checkpoint: checkpoints[1].id });
  await restored.call("plan.apply", { id: open.id });
  await restored.call("plan.undo", { id: applied.id });
  expect(["a", "b"].map((name) => readFileSync(join(workspace, name), "utf8"))).toEqual(["old", "first"]);
});

test("a backup under load is of one moment, and its restore repeats no effect unasked", async () => {
  const daemon = await startDaemon({ tools, config: { max_running_jobs_per_session: 1 } });
  const slow = await latchAgent(daemon);
  const [running, queued] = [await slow.begin("once"), await slow.begin("once")];
  await untilRunning(daemon, running);
  const payer = await daemon.agent();
  const paid = [await payer.submit("echo")];
  const workspace = scratch();
  let isOver = false;
  async function churn(name) {
    for (let round = 0; !isOver; round++) {
      const agent = await agentIn(daemon, workspace);
      await agent.write(`${name}-${round}`, `${name} ${round}\n`);
      paid.push(await payer.submit("echo"));
      await (round % 2 ? agent.apply() : close(daemon, agent));
      agent.client.close();
    }
  }
  const load = times(3, churn);
  await until(() => paid.length > 10);

  const parent = scratch();
  const killed = daemon.cli(["backup", join(parent, "killed")]);
  while (readdirSync(parent).length === 0) await new Promise(setImmediate);
  killed.child.kill("SIGKILL");
  await killed;
  // On a loaded machine the backup may finish before the kill.
  expect(existsSync(join(parent, "killed"))).toBe(existsSync(join(parent, "killed/backup.json")));

  const home = join(parent, "backup");
  const acknowledged = [...paid];
  expect(await daemon.cli(["backup", home])).toMatchObject({ code: 0, stderr: "" });
  isOver = true;
  await load;
  slow.release();
  await slow.ended(queued);
  const env = { ...daemon.env, TOOLWARD_HOME: home };
  const { head } = (await runCli(["audit", "verify", "--json"], { env })).json;
  expect(await daemon.call("audit.verify", { head: head.hash })).toMatchObject({ ok: true });

  const restored = await startDaemon({ tools, home });
  for (const job of acknowledged) expect(await restored.call("job.get", { id: job.id })).toMatchObject(job);
  const { jobs } = await restored.call("job.list", { plan: payer.plan.id, limit: 10_000 });
  const { spent } = await restored.call("session.get", { id: payer.session.id });
  expect(spent).toBeCloseTo(jobs.reduce((sum, { cost }) => sum + cost, 0));
  for (const { id, state, changed_files } of (await restored.call("plan.list", { limit: 10_000 })).plans) {
    if (changed_files > 0 && state !== "closed")
      expect((await restored.call("plan.diff", { id })).patch).toMatch(/^\+\d \d+$/m);
  }

  expect(await restored.call("status")).toMatchObject({ paused: true });
  expect((await restored.call("job.get", { id: running.id })).state).toBe("unknown");
  expect(await runsOf(restored, queued)).toBe(0);
  await restored.call("job.cancel", { id: queued.id });
  await restored.call("daemon.resume");
  await restored.crashAndRestart();
  expect(await restored.events({ type: "daemon.restored" })).toHaveLength(1);
});

test("a call that was approved after the backup does not run again on one more approval", async () => {
  const asks = { sends: tool({ effect: "external", requires_approval: true }) };
  const daemon = await startDaemon({ tools: asks });
  const parked = await (await daemon.agent()).submit("sends");
  const home = join(scratch(), "backup");
  await daemon.cli(["backup", home]);

  const restored = await startDaemon({ tools: asks, home });
  await restored.call("approval.decide", { id: parked.approval, decision: "approve" });
  expect(await restored.call("job.get", { id: parked.id })).toMatchObject({ state: "queued", attempts: 0 });
  expect(await restored.events({ type: "daemon.paused" })).toMatchObject([
    { reason: expect.stringContaining(parked.id) },
  ]);
  await restored.call("job.cancel", { id: parked.id });
});

test("a backup holds a plan's partial applies, one of them undone, and a deletion that is still staged", async () => {
  const daemon = await startDaemon();
  const workspace = scratch({ a: "a0", b: "b0", c: "c0", d: "d0" });
  const agent = await agentIn(daemon, workspace);
  const { id } = agent;
  await agent.shell("rm a b c; echo -n d1 > d");
  for (const paths of [["a", "d"], ["b"]]) await daemon.call("plan.apply", { id, paths });
  await agent.undo();
  const home = join(scratch(), "backup");
  expect(await daemon.cli(["backup", home])).toMatchObject({ code: 0 });
  await daemon.stop();

  const restored = await startDaemon({ home });
  await restored.call("plan.apply", { id });
  expect(readdirSync(workspace)).toEqual(["d"]);
  for (const _ of [1, 2]) await restored.call("plan.undo", { id });
  expect(readdirSync(workspace).map((it) => readFileSync(join(workspace, it), "utf8"))).toEqual([
    "a0",
    "b0",
    "c0",
    "d0",
  ]);
});
