import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { scratch } from "../../support/system.ts";

test("the report tells finished work from that of a program that failed, was cut off or still runs", async () => {
  const daemon = await startDaemon();
  async function stage(ending, ...flags) {
    await daemon.cli(["wrap", ...flags, "--", "sh", "-c", `echo > made; ${ending}`], { cwd: scratch() });
    const [{ id }] = (await daemon.call("plan.list")).plans;
    await until(async () => (await daemon.call("plan.diff", { id })).files.length > 0);
    return id;
  }
  const cutOff = await stage("sleep 600", "--detach");
  await daemon.crashAndRestart();
  const finished = await stage("exit 0");
  const failed = await stage("exit 7");
  const running = await stage("sleep 600", "--detach");

  const { stdout } = await daemon.cli(["report"]);
  expect(stdout).toContain("2 wrapped programs failed or had to be stopped.");
  expect(stdout).toMatch(/exit 7.*; exited with 7\n/);
  const entries = stdout.split("## Changed")[0].split(/^- /m);
  const entryOf = (plan) => entries.find((it) => it.includes(plan));
  expect(entryOf(cutOff)).toContain("may be unfinished. Its program was stopped: `the daemon stopped`");
  expect(entryOf(cutOff)).toContain(`toolward attach ${cutOff}`);
  expect(entryOf(failed)).toContain("may be unfinished. Its program exited with 7");
  expect(entryOf(running)).toContain("Its program is still running");
  expect(entryOf(finished)).not.toMatch(/Its program|attach/);

  expect((await daemon.cli(["attach", cutOff])).stderr).toContain(`--resume ${cutOff}`);
  expect(await daemon.call("activity.report", { since: "2999-01-01T00:00:00Z" })).toMatchObject({
    unfinished_run_count: 0,
  });
  await daemon.call("plan.discard", { id: running });
});
