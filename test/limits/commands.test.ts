// The limits on commands in the jail.
import { expect, test } from "vitest";
import { LIMITS } from "../../runtime/limits.ts";
import { startDaemon, until } from "../support/daemon.ts";
import { markedSleep } from "../support/system.ts";
import { expectBounds, probeOf, toolOf } from "./bound.ts";
import { startWithManualClock } from "./manual-clock.ts";

const tools = { probe: toolOf({ run: "(command, { exec }) => exec(command)" }, { grants: { exec: true } }) };

test("a command's length, output and /tmp are bounded", async () => {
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
    `df -B1 --output=size /tmp | tail -1; fallocate -l ${command_tmp_bytes + 1} /tmp/large`,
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
