// The limits on commands in the jail.
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { markedSleep, scratch } from "../../support/system.ts";
import { expectBounds, list, probeOf, toolOf } from "./bound.ts";
import { startWithManualClock } from "./manual-clock.ts";

const toolsWith = (workspace) => ({
  probe: toolOf({ run: "(command, { exec }) => exec(command)" }, { grants: { exec: true, workspace } }),
});
const tools = toolsWith("none");

test("a command's length, output and shared memory are bounded", async () => {
  const run = probeOf(await (await startDaemon({ tools })).agent())("run");
  await expectBounds([["command_bytes", (n) => run("true".padEnd(n)), "is longer than # bytes"]]);

  const { command_output_bytes, command_tmp_bytes } = LIMITS;
  const print = (bytes) => run(`yes | head -c ${bytes}; yes | head -c ${bytes} >&2`);
  const whole = await print(command_output_bytes);
  expect([whole.stdout.length, whole.stderr.length, whole.truncated]).toEqual([
    command_output_bytes,
    command_output_bytes,
    undefined,
  ]);
  const cut = await print(command_output_bytes + 1);
  expect(cut.truncated).toBe(true);
  for (const stream of [cut.stdout, cut.stderr]) expect(stream).toContain("[1 bytes left out]");

  // The kernel refuses at once to reserve more than there is, so no memory is filled.
  const tmp = await run(
    `df -B1 --output=size /dev/shm | tail -1; fallocate -l ${command_tmp_bytes + 1} /dev/shm/large`,
  );
  expect(Number(tmp.stdout)).toBe(command_tmp_bytes);
  expect(tmp.stderr).toContain("No space left on device");
});

test("a command's output becomes an event only once its interval is up", async () => {
  const { command_progress_ms } = LIMITS;
  const { daemon, skip } = await startWithManualClock({ holdsFromMs: command_progress_ms, tools });
  const agent = await daemon.agent();
  const { sleep, count } = markedSleep();
  await agent.submit("probe", { name: "run", value: `echo early; ${sleep}` }, { wait_ms: 0 });
  await until(count);
  await daemon.call("daemon.resume");
  const reports = async () => (await daemon.events({ type: "job.progress" })).map(({ reason }) => reason);
  await skip(command_progress_ms - 1);
  expect(await reports()).toEqual([]);
  await skip(1);
  await expect.poll(reports).toEqual(["early\n"]);
});

test("a plan runs as many commands at once as the limit, and a further one waits", async () => {
  const daemon = await startDaemon({ tools: toolsWith("read") });
  const [agent, other] = await times(2, () => daemon.agent({ workspace: scratch() }));
  const sleeps = list(LIMITS.commands_per_plan + 1, markedSleep);
  const jobs = await times(sleeps.length, (n) =>
    agent.submit("probe", { name: "run", value: sleeps[n].sleep }, { wait_ms: 0 }),
  );
  const running = () => jobs.filter((_, n) => sleeps[n].count() > 0);
  await until(() => running().length >= LIMITS.commands_per_plan);
  await probeOf(other)("run")("true");
  expect(running()).toHaveLength(LIMITS.commands_per_plan);
  const [waiting] = jobs.filter((job) => !running().includes(job));
  await agent.call("job.cancel", { id: running()[0].id });
  await until(() => running().includes(waiting));
});
