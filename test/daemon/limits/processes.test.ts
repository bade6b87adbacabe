// The limits on background processes, and on jails that run nothing.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { outputUntil, start } from "../../support/processes.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, startInWorkspace } from "../../support/workspace.ts";
import { expectBounds, growing, list, outcomeOf, outputOf, text } from "./bound.ts";
import { startWithManualClock } from "./manual-clock.ts";

shareDaemons();

const printing = (chars) => `head -c ${chars} /dev/zero | tr '\\0' x`;
const starter = (agent) => (command) => outputOf(agent.submit("shell.start", { command }));

async function ended(agent, process) {
  const find = async () => (await agent.run("shell.list", {})).processes.find((it) => it.process === process);
  await expect.poll(async () => (await find()).running, { timeout: 100_000 }).toBe(false);
  return find();
}

/** Reads something of each of the machine's processes, or of one's descriptors. What has just gone gives "". */
const eachIn = (folder, read) =>
  readdirSync(folder).map((name) => {
    try {
      return read(`${folder}/${name}`);
    } catch {
      return "";
    }
  });

/** Each of a jail's bubblewraps names the plan's folder on its command line. */
const hasJail = ({ id }) =>
  eachIn("/proc", (path) => readFileSync(`${path}/cmdline`, "latin1")).some((line) => line.includes(id));

test("a plan, and the daemon, run as many processes as their limits", async () => {
  const { processes, processes_per_plan } = LIMITS;
  const daemon = await startDaemon({ fresh: true });
  const agents = await times(processes / processes_per_plan, () => agentIn(daemon, scratch()));
  const startIn = (agent) => starter(agent)("cat");
  await expectBounds([
    ["processes_per_plan", growing(() => startIn(agents[0]), 1), "A plan may run # background processes"],
  ]);
  for (const agent of agents.slice(1, -1)) await times(processes_per_plan, () => startIn(agent));
  // The last eighth is left, and a session gets of that only its first.
  await startIn(agents.at(-1));
  expect(await outcomeOf(() => startIn(agents.at(-1)))).toContain(`runs up to ${processes} background`);
}, 180_000);

test("a list gives the latest processes, and every one that runs", async () => {
  const { agent } = await startInWorkspace({});
  const running = await start(agent, "cat");
  const started = [];
  while (started.length < LIMITS.listed_processes) started.push(await start(agent, "true"));
  await ended(agent, started.at(-1));
  const { processes } = await agent.run("shell.list", {});
  expect(processes.map(({ process }) => process).sort()).toEqual([running, ...started.slice(1)].sort());
}, 120_000);

test("a process's latest output is kept, and read in pages", async () => {
  const { process_kept_chars, process_read_chars } = LIMITS;
  const { agent } = await startInWorkspace({});
  const process = await start(agent, printing(process_kept_chars + 1));
  await ended(agent, process);
  const { output, ...rest } = await agent.run("shell.read", { process });
  expect(output).toHaveLength(process_read_chars);
  expect(rest).toMatchObject({ dropped: 1, more: true, next_offset: process_read_chars + 1 });
});

test("the output of ended processes is dropped past its limit, the least recently read first", async () => {
  const { ended_process_chars, process_kept_chars } = LIMITS;
  const { agent } = await startInWorkspace({}, { fresh: true });
  const started = [];
  while (started.length < ended_process_chars / process_kept_chars) {
    started.push(await start(agent, printing(process_kept_chars)));
    await ended(agent, started.at(-1));
  }
  const read = (process) => agent.run("shell.read", { process });
  expect(await read(started[0])).toMatchObject({ output: "", exit_code: 0 });
  expect((await read(started[1])).output).not.toBe("");
}, 120_000);

test("a process that prints without end is ended", async () => {
  const { agent } = await startInWorkspace({});
  const process = await start(agent, `${printing(LIMITS.process_output_chars + 1)}; sleep 20`);
  expect((await ended(agent, process)).ended_because).toContain(`more than ${LIMITS.process_output_chars}`);
}, 120_000);

test("input that a process leaves unread is bounded", async () => {
  const { agent } = await startInWorkspace({});
  const process = await start(agent, "sleep 600");
  const write = () =>
    outputOf(agent.submit("shell.write", { process, text: text(LIMITS.process_unread_bytes / 4) }));
  // The pipes on the way hold a little too.
  const outcomes = [];
  while (outcomes.length < 8) outcomes.push(await outcomeOf(write));
  expect(outcomes[3]).toBe("accepted");
  expect(outcomes[7]).toContain(`more than ${LIMITS.process_unread_bytes} bytes of input unread`);
});

test("a process that ignores a stop is killed when its time is up", async () => {
  const { process_stop_grace_ms } = LIMITS;
  const { daemon, skip } = await startWithManualClock({ holdsFromMs: process_stop_grace_ms });
  const agent = await agentIn(daemon, scratch());
  const process = await start(agent, "trap 'echo asked' TERM; echo ready; while :; do sleep 1; done");
  await outputUntil(agent, process, "ready");
  const stopping = agent.run("shell.stop", { process });
  await outputUntil(agent, process, "asked");
  await skip(process_stop_grace_ms - 1);
  expect(await agent.run("shell.read", { process })).toMatchObject({ running: true });
  await skip(1);
  expect(await stopping).toMatchObject({ exit_code: 137 });
});

test("the daemon holds as many watched files as the limit, and none once the process has ended", async () => {
  const files = Object.fromEntries(list(LIMITS.watched_files + 1, (n) => [`watched-${n}`, ""]));
  const { daemon, agent } = await startInWorkspace(files, { config: { stage: "overlay" } });
  const held = () =>
    eachIn(`/proc/${daemon.pid}/fd`, readlinkSync).filter((path) => /watched-\d+$/.test(path));
  const process = await start(agent, "cat");
  await agent.shell("for file in watched-*; do echo more >> $file; done");
  expect(held()).toHaveLength(LIMITS.watched_files);
  await agent.run("shell.stop", { process });
  await until(() => held().length === 0);
});

test("past the limit of idle jails, the one that has been idle longest is stopped", async () => {
  const daemon = await startDaemon({ fresh: true });
  const agents = [];
  while (agents.length <= LIMITS.idle_jails) {
    agents.push(await agentIn(daemon, scratch()));
    await agents.at(-1).shell("true");
  }
  await until(() => !hasJail(agents[0]));
  expect(hasJail(agents[1])).toBe(true);
}, 120_000);

test("a jail stops after its idle time and not while a process runs, and /tmp and the files outlast it", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({}, { config: { jail: { idle_s: 0.2 } } });
  const busy = await agentIn(daemon, workspace);
  const process = await start(busy, "cat");
  await agent.shell("echo 1 > /tmp/t; echo 2 > ~/h; echo 3 > a");
  await until(() => !hasJail(agent));
  expect(hasJail(busy)).toBe(true);
  expect(await agent.shell("cat /tmp/t ~/h a")).toBe("1\n2\n3\n");
  await busy.run("shell.stop", { process });
  await until(() => !hasJail(busy));
});
