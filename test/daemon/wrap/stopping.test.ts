import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { markedSleep } from "../../support/system.ts";
import { DESCRIBE } from "../../support/workspace.ts";
import { startWrapping } from "./wrapping.ts";

shareDaemons();

test("a pause, a cancel and a lost terminal each stop the program and keep its work, and it can go on", async () => {
  const { daemon, running, wrap, changes, newestRun } = await startWrapping();
  const { sleep, count } = markedSleep();
  const writing = (name) => `echo > ${name}; echo ${name} >> ~/seen; echo ready; ${sleep}`;
  const first = await running(writing("a"));
  const { plan: id } = first;
  async function expectStopped(run, reason, files) {
    await expect.poll(newestRun).toMatchObject({
      process: run.process,
      ended_because: reason,
    });
    expect([count(), await changes(id)]).toEqual([0, files.map((name) => `added ${name}`)]);
  }

  await daemon.call("plan.pause", { id });
  await expectStopped(first, "its plan was paused", ["a"]);
  expect(await first.ended).toMatchObject({
    code: 143,
    stderr: expect.stringMatching(
      new RegExp(`^Toolward stopped[^]*To go on: toolward wrap --resume ${id} --`),
    ),
  });

  const second = await running(writing("b"), [
    "--resume",
    id,
    "--max-cost",
    "2",
    "--allow-host",
    "example.com",
  ]);
  const { session } = await daemon.call("plan.get", { id });
  expect(await daemon.call("session.get", { id: session })).toMatchObject({
    max_cost: 2,
    allowed_hosts: ["example.com"],
  });
  await daemon.call("daemon.pause");
  await expectStopped(second, "Toolward was paused", ["a", "b"]);
  await daemon.call("daemon.resume");

  const third = await running(writing("c"), ["--resume", id]);
  third.child.kill("SIGKILL");
  await expectStopped(third, "its terminal was closed", ["a", "b", "c"]);

  const fourth = await running(`cat ~/seen; ${writing("d")}`, ["--resume", id]);
  expect(await daemon.call("plan.cancel", { id })).toMatchObject({ state: "open" });
  await expectStopped(fourth, "its plan was cancelled", ["a", "b", "c", "d"]);
  expect((await fourth.ended).stdout).toBe("a\nb\nc\nready\n");
  const { jobs } = await daemon.call("job.list", { plan: id });
  expect((await daemon.call("plan.diff", { id, job: jobs[1].id })).files).toEqual([
    { path: "c", change: "added" },
  ]);

  expect(await daemon.call("plan.cancel", { id })).toMatchObject({ state: "cancelled" });
  expect(await wrap(["--resume", id, "--", "true"])).toMatchObject({
    code: 1,
    stderr: `The plan ${id} is cancelled.\n`,
  });
});

test("a program without hooks gets a checkpoint by time when its files have changed, which restores exactly", async () => {
  const { daemon, running, wrap } = await startWrapping({ kept: "1", gone: "2" });
  const run =
    await running(`mkdir d; echo x > d/f; ln -s d link; chmod 600 kept; rm gone; ${DESCRIBE}; echo ready
    read; rm -r d link; echo y > kept; echo later; sleep 600`);
  const { plan: id } = run;
  const timed = await until(async () => {
    const { checkpoints } = await daemon.call("plan.checkpoints", { id });
    return checkpoints.find(({ tool }) => tool === "wrap.timer");
  });
  run.child.stdin.write("\n");
  await until(() => run.printed.stdout.includes("later"));
  expect(await daemon.call("plan.rollback", { id, checkpoint: timed.id })).toMatchObject({
    stopped_processes: [run.process],
  });
  const { stdout, stderr } = await run.ended;
  expect(stderr).toContain("Toolward stopped the program: the plan was to be rolled back.");
  expect((await wrap(["--resume", id, "--", "bash", "-c", DESCRIBE])).stdout).toBe(stdout.split("ready")[0]);
});

test.each(["overlay", "copy"])(
  "what a program wrote just before the daemon was killed is kept, in a stage of kind %s",
  async (stage) => {
    const files = { edited: "1", "tree/gone": "2", mine: "3", "moved/inner": "4", removed_by_user: "5" };
    const { daemon, workspace, running, wrap, changes } = await startWrapping(files, { config: { stage } });
    const run = await running(`echo a > staged; echo b > dropped; echo c > rewritten; echo ready; read
    echo more >> edited; rm -r tree dropped; echo d > rewritten; echo e > new; mv moved there; echo written; sleep 600`);
    const { plan: id } = run;
    expect(await changes(id)).toEqual(["added dropped", "added rewritten", "added staged"]);
    run.child.stdin.write("\n");
    await until(() => run.printed.stdout.includes("written"));
    await daemon.stop("SIGKILL");
    expect(await run.ended).toMatchObject({
      code: 3,
      stderr: expect.stringContaining(`toolward wrap --resume ${id} --`),
    });
    writeFileSync(join(workspace, "mine"), "the user's");
    writeFileSync(join(workspace, "added_by_user"), "");
    rmSync(join(workspace, "removed_by_user"));

    await daemon.start();
    expect((await daemon.call("wrap.list")).runs).toMatchObject([
      { running: false, ended_because: "the daemon stopped" },
    ]);
    expect((await wrap(["--resume", id, "--", "cat", "edited", "rewritten", "new", "staged"])).stdout).toBe(
      "1more\nd\ne\na\n",
    );
    expect(await changes(id)).toEqual([
      ...["modified edited", "deleted moved/inner", "added new", "added rewritten"],
      ...["added staged", "added there/inner", "deleted tree/gone"],
    ]);
    await daemon.call("plan.apply", { id });
    expect(readFileSync(join(workspace, "mine"), "utf8")).toBe("the user's");
  },
);
