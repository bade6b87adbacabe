// P4, P6 and P8 on a disk that is really full, and on one whose system calls fail.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDaemon, until } from "../support/daemon.ts";
import { failedCommits, failingDisk, smallDisk } from "../support/disks.ts";
import { latchAgent, latched, runsOf, untilRunning } from "../support/jobs.ts";
import { scratch } from "../support/system.ts";
import { tool } from "../support/tools.ts";
import { agentIn, describeTree } from "../support/workspace.ts";

const WRITES_LATE = `export async function execute(input, ctx) {
  await ctx.fs.write("early", "staged before the disk broke");
  ctx.log("ran");
  while (!(await ctx.fs.stat("go").catch(() => false))) await new Promise((resolve) => setTimeout(resolve, 25));
  await ctx.fs.write("late", "staged after it");
}`;
const tools = {
  once: latched({ effect: "external", cost: 1 }),
  asks: tool({ requires_approval: true, cost: 1 }),
  late: latched({ code: WRITES_LATE, effect: "write", grants: { workspace: "write" } }),
};
const REFUSED = { kind: "storage_unavailable", message: expect.stringContaining("Nothing was done") };

/** Resolves once the daemon has failed repeatedly to commit. */
async function untilStuck(daemon) {
  const failures = failedCommits(daemon);
  await until(() => failedCommits(daemon) > failures + 2);
}

test.each([
  ["is full", () => smallDisk()],
  ["fails every write", () => failingDisk("write")],
  ["fails every fsync", () => failingDisk("fsync")],
])(
  "a disk that %s refuses work, loses nothing and raises no alarm, also through a crash",
  async (_, make) => {
    const disk = await make();
    const daemon = await startDaemon({ tools, ...disk });
    const agent = await latchAgent(daemon);
    const { id: plan } = agent.plan;
    const staged = await agent.submit("fs.write", { path: "kept", content: "acknowledged\n" });
    const [running, writing, cutOff] = [
      await agent.begin("once"),
      await agent.begin("late"),
      await agent.begin("once", { until: "never" }),
    ];
    const parked = await agent.submit("asks");
    await untilRunning(daemon, running, writing, cutOff);
    const heard = [];
    await daemon.operator.subscribe({}, (event) => heard.push(event));
    async function expectWorkRefused() {
      const answers = await Promise.allSettled([
        agent.submit("once", {}, { idempotency_key: "refused" }),
        agent.call("cost.record", { plan, amount: 100, label: "model" }),
        agent.call("plan.close", { id: plan }),
        daemon.call("approval.decide", { id: parked.approval, decision: "approve" }),
        daemon.call("audit.prune", { before: new Date().toISOString() }),
      ]);
      for (const answer of answers) expect(answer).toMatchObject({ reason: REFUSED });
    }

    disk.break();
    const { uptime_s, hosts, ...before } = await daemon.call("status");
    await expectWorkRefused();
    agent.release();
    await untilStuck(daemon);
    expect(await daemon.call("status")).toMatchObject(before);
    expect(await daemon.call("audit.verify")).toMatchObject({ ok: true, head: before.audit });

    disk.mend();
    expect(await agent.ended(running)).toMatchObject({ state: "succeeded", attempts: 1 });
    // On a slow machine the job may reach its second write only now.
    // Either way, both files are staged or neither.
    const { state } = await agent.ended(writing);
    const diff = await agent.call("plan.diff", { id: plan });
    expect(diff.files.map(({ path }) => path)).toEqual(
      state === "failed" ? ["kept"] : ["early", "kept", "late"],
    );
    const after = await agent.submit("once");
    expect(after.state).toBe("succeeded");

    // This daemon's last write fails, and must not appear after the crash.
    disk.break();
    await expectWorkRefused();
    const { audit: head } = await daemon.call("status");
    await daemon.stop("SIGKILL");
    expect((await daemon.cli(["audit", "verify", "--json"])).json).toMatchObject({ ok: true, head });
    expect(await daemon.cli(["serve", "--port", "0"], { timeout: 30_000 })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/disk is full|disk I\/O error/),
    });

    disk.mend();
    await daemon.start();
    await daemon.call("approval.decide", { id: parked.approval, decision: "approve" });
    expect(await Promise.all([staged, after, cutOff, parked].map(agent.ended))).toMatchObject([
      staged,
      after,
      { state: "unknown", attempts: 1 },
      { state: "succeeded", attempts: 1 },
    ]);
    expect((await agent.call("job.list", { plan })).jobs).toHaveLength(6);
    expect(await Promise.all([running, cutOff, parked].map((job) => runsOf(daemon, job)))).toEqual([1, 1, 1]);
    expect(await agent.call("session.get")).toMatchObject({ spent: 4, held: 0 });
    expect(await agent.call("plan.diff", { id: plan })).toEqual(diff);
    expect(await daemon.call("audit.verify", { head: head.hash })).toMatchObject({ ok: true });
    const stored = await daemon.events();
    await expect.poll(() => heard.slice(0, stored.length)).toEqual(stored);
  },
);

test("an apply that fills the disk changes nothing, and a stopped home on a full disk can be saved", async () => {
  const disk = await smallDisk();
  const workspace = join(disk.outside, "workspace");
  mkdirSync(workspace);
  writeFileSync(join(workspace, "a"), "old");
  const daemon = await startDaemon(disk);
  const agent = await agentIn(daemon, join(disk.folder, "workspace"));
  await agent.write("a", "new");
  await agent.write("large", "x".repeat(2 ** 21));
  const before = describeTree(workspace);

  disk.break(2 ** 20);
  await expect(agent.apply()).rejects.toThrow(/nothing was changed.*ENOSPC/);
  expect(describeTree(workspace)).toBe(before);
  const refused = await agent.submit("fs.write", { path: "b", content: "no room" });
  expect(refused).toMatchObject({
    state: "failed",
    error: { message: expect.stringContaining("nearly full") },
  });
  disk.mend();
  await agent.apply();
  expect(readdirSync(workspace).sort()).toEqual(["a", "large"]);

  await daemon.stop();
  disk.break();
  const { json: verified } = await daemon.cli(["audit", "verify", "--json"]);
  expect(verified.ok).toBe(true);
  expect((await daemon.cli(["backup", join(scratch(), "saved"), "--json"])).json.head).toEqual(verified.head);
  expect(await daemon.cli(["serve", "--port", "0"], { timeout: 30_000 })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("disk may be full"),
  });
});

test("an apply whose end cannot be recorded waits for the disk, or is taken back after a stop", async () => {
  const workspace = scratch({ a: "old" });
  // The apply itself breaks the disk, as it puts this file in place.
  const disk = failingDisk("fsync", join(workspace, "flag"));
  const daemon = await startDaemon(disk);
  const agent = await agentIn(daemon, workspace);
  await agent.write("a", "new");
  await agent.write("flag", "fsync");
  const contentOfA = () => readFileSync(join(workspace, "a"), "utf8");
  const stateOfPlan = async () => (await daemon.call("plan.get", { id: agent.id })).state;

  const cutOff = agent.apply().catch(({ kind }) => kind);
  await untilStuck(daemon);
  expect([contentOfA(), await stateOfPlan()]).toEqual(["new", "open"]);
  expect(await daemon.stop()).toBe(0);
  expect(await cutOff).toBe("connection_lost");
  disk.mend();
  await daemon.start();
  expect([contentOfA(), await stateOfPlan()]).toEqual(["old", "open"]);

  const applied = agent.apply();
  await untilStuck(daemon);
  disk.mend();
  expect((await applied).state).toBe("applied");
  expect(contentOfA()).toBe("new");
});
