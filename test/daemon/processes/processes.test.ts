// Background processes: shell.start, read, write, stop and list.
import { expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { outputUntil, start } from "../../support/processes.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { markedSleep, scratch } from "../../support/system.ts";
import { agentIn, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const failedWith = (text) => ({ state: "failed", error: { message: expect.stringMatching(text) } });

test("a process is read in order, from an offset or from where the last read ended", async () => {
  const { agent } = await startInWorkspace({ "sub/a": "" });
  const process = await start(agent, "ls; echo two >&2; read line; echo got $line; exit 3", { cwd: "sub" });
  expect(await outputUntil(agent, process, "two\n")).toBe("a\ntwo\n");
  expect(await agent.run("shell.read", { process })).toEqual({ output: "", next_offset: 6, running: true });

  await agent.run("shell.write", { process, text: "é\n" });
  await until(async () => !(await agent.run("shell.list", {})).processes[0].running);
  const end = { next_offset: 12, running: false, exit_code: 3 };
  expect(await agent.run("shell.read", { process })).toEqual({ output: "got é\n", ...end });
  expect(await agent.run("shell.read", { process, offset: 2 })).toEqual({ output: "two\ngot é\n", ...end });
});

test("a read waits for output, and for the end", async () => {
  const { agent } = await startInWorkspace({});
  const process = await start(agent, "cat");
  const reading = agent.run("shell.read", { process, wait_ms: 600_000 });
  await agent.run("shell.write", { process, text: "late" });
  expect(await reading).toMatchObject({ output: "late", running: true });
  const ending = agent.run("shell.read", { process, wait_ms: 600_000 });
  await agent.run("shell.write", { process, text: "", end_input: true });
  expect(await ending).toMatchObject({ output: "", running: false, exit_code: 0 });
});

test("with tty a program has a terminal, on which Ctrl-C interrupts it", async () => {
  const { agent } = await startInWorkspace({});
  const process = await start(agent, "bash --norc", { tty: true });
  const { sleep, count } = markedSleep();
  await agent.run("shell.write", { process, text: `tty; stty size; ${sleep}\n` });
  expect(await outputUntil(agent, process, "40 120")).toContain("/dev/pts/");
  await until(count);
  await agent.run("shell.write", { process, text: "\u0003" });
  await until(() => count() === 0);
  await agent.run("shell.write", { process, text: "echo $((6 * 7))\n" });
  await outputUntil(agent, process, "42\r\n");
  // The shell ends of the hang-up or of the end of its input, whichever it sees first, and needs no killing.
  expect([0, 129]).toContain((await agent.run("shell.stop", { process })).exit_code);
});

test("all that a program prints on a terminal before it ends can be read", async () => {
  const { agent } = await startInWorkspace({});
  const process = await start(agent, "seq 30000; exit 4", { tty: true });
  await outputUntil(agent, process, "\n30000\r\n");
  await until(async () => (await agent.run("shell.read", { process })).exit_code === 4);
});

test("a stop lets a process clean up, and ends all that it started, also what ignores it", async () => {
  const { agent } = await startInWorkspace({});
  const [polite, stubborn] = [markedSleep(), markedSleep()];
  const first = await start(agent, `trap 'sleep 0.2; echo bye > bye; exit 7' TERM; ${polite.sleep} & wait`);
  const second = await start(agent, `trap '' TERM; setsid ${stubborn.sleep} & wait`);
  await until(() => polite.count() && stubborn.count());
  expect(await agent.run("shell.stop", { process: first })).toMatchObject({ exit_code: 7 });
  expect(await agent.read("bye")).toBe("bye\n");
  expect([polite.count(), stubborn.count()]).toEqual([0, 1]);
  expect(await agent.run("shell.stop", { process: second })).toMatchObject({ exit_code: 137 });
  expect(stubborn.count()).toBe(0);
});

test("an unknown or ended process, and another plan's, get a message that says what to do", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({});
  const process = await start(agent, "cat");
  const other = await agentIn(daemon, workspace);
  for (const tool of ["shell.read", "shell.stop"])
    expect(await other.submit(tool, { process })).toMatchObject(failedWith(/no process .*shell\.list/));
  expect(await other.submit("shell.write", { process, text: "x" })).toMatchObject(failedWith(/no process/));
  expect(await other.run("shell.list", {})).toEqual({ processes: [] });
  expect(await agent.run("shell.read", { process })).toMatchObject({ output: "", running: true });

  await agent.run("shell.stop", { process });
  expect(await agent.submit("shell.write", { process, text: "x" })).toMatchObject(
    failedWith(/has ended .*shell\.start/),
  );
  expect(await agent.run("shell.stop", { process })).toMatchObject({ exit_code: 143 });
});

test("a start passes the gate, and it and the end are in the log", async () => {
  const { daemon, agent } = await startInWorkspace({});
  const process = await start(agent, "exit 5");
  await until(async () => (await daemon.events({ type: "process.ended" })).length > 0);
  const [started] = await daemon.events({ type: "process.started" });
  expect(started).toMatchObject({ plan: agent.id, reason: "exit 5", context: { process } });
  const types = (await daemon.events({ job: started.job })).map(({ type }) => type);
  expect(types.indexOf("job.admitted")).toBeGreaterThanOrEqual(0);
  expect(types.indexOf("job.admitted")).toBeLessThan(types.indexOf("process.started"));
  expect(await daemon.events({ type: "process.ended" })).toMatchObject([
    { context: { process, exit_code: 5 } },
  ]);
});

test("a process dies with the daemon, and is reported as ended afterwards", async () => {
  const { daemon, agent } = await startInWorkspace({});
  const { sleep, count } = markedSleep();
  const process = await start(agent, sleep);
  await until(count);
  await daemon.crashAndRestart();
  await until(() => count() === 0);
  expect(await agent.run("shell.read", { process })).toMatchObject({
    running: false,
    ended_because: "the daemon stopped",
  });
});

test("a rollback, an apply and the end of the plan stop its processes, and say so", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({});
  const { sleep, count } = markedSleep();
  async function running(by) {
    const process = await start(by, sleep);
    await until(count);
    return process;
  }
  await agent.write("a", "1");
  const first = await running(agent);
  const [oldest] = await agent.checkpoints();
  expect(await agent.rollBackTo(oldest)).toMatchObject({ stopped_processes: [first] });
  expect(count()).toBe(0);
  expect((await agent.run("shell.read", { process: first })).ended_because).toMatch(/rolled back/);

  await agent.write("a", "2");
  const second = await running(agent);
  expect(await agent.apply()).toMatchObject({ stopped_processes: [second] });
  expect(count()).toBe(0);

  const other = await agentIn(daemon, workspace);
  await running(other);
  await daemon.call("plan.cancel", { id: other.id });
  await until(() => count() === 0);
  await expect
    .poll(async () => (await daemon.events({ type: "process.ended", plan: other.id }))[0]?.reason)
    .toMatch(/plan/);
});

test("a job that fails takes the processes that it started with it", async () => {
  const code = `export async function execute({ command }, ctx) {
    await ctx.processes.start(command);
    await ctx.exec("until [ -e made ]; do sleep 0.05; done");
    throw new Error("told to fail");
  }`;
  const tools = { starter: { code, effect: "write", grants: { workspace: "write", exec: true } } };
  const { agent } = await startInWorkspace({}, { tools });
  const { sleep, count } = markedSleep();
  expect(await agent.submit("starter", { command: `touch made; ${sleep}` })).toMatchObject(
    failedWith(/told/),
  );
  expect([count(), await agent.changes()]).toEqual([0, []]);
});

test("a failed job that ran no command leaves nothing of what its process wrote", async () => {
  const code = `export async function execute({ command }, ctx) {
    await ctx.processes.read(await ctx.processes.start(command), { wait_ms: 60_000 });
    throw new Error("told to fail");
  }`;
  const tools = { starter: { code, effect: "write", grants: { workspace: "write", exec: true } } };
  const { agent } = await startInWorkspace({}, { tools });
  const earlier = await start(agent, "touch earlier; echo written; cat");
  await agent.submit("shell.read", { process: earlier, wait_ms: 60_000 });
  for (const then of ["sleep 600", "exit"]) {
    const job = await agent.submit("starter", { command: `touch made; echo written; ${then}` });
    expect(job).toMatchObject(failedWith(/told/));
    expect(await agent.changes()).toEqual(["added earlier"]);
  }
  expect(await agent.shell("ls")).toBe("earlier\n");
});

test("a tool needs its grants to start a process or to type in one", async () => {
  const code = "export const execute = ({ method, args }, ctx) => ctx.processes[method](...args);";
  const tools = {
    reader: { code, grants: { workspace: "read", exec: true } },
    writer: { code, effect: "write", grants: { workspace: "write" } },
  };
  const { agent } = await startInWorkspace({}, { tools });
  const process = await start(agent, "cat");
  for (const [tool, grant] of [
    ["reader", /grants\.workspace/],
    ["writer", /grants\.exec/],
  ]) {
    expect(await agent.submit(tool, { method: "start", args: ["true"] })).toMatchObject(failedWith(grant));
    expect(await agent.submit(tool, { method: "write", args: [process, "x"] })).toMatchObject(
      failedWith(grant),
    );
  }
  expect((await agent.run("shell.list", {})).processes).toHaveLength(1);
  expect(await agent.run("shell.read", { process, wait_ms: 100 })).toMatchObject({ output: "" });
});

test("a plan's loopback, /tmp and HOME last from command to command, and are no other plan's", async () => {
  const { daemon, agent } = await startInWorkspace({});
  const server = `require("http").createServer((_, r) => r.end("mine")).listen(3000, () => console.log("up"))`;
  const look = `cat /tmp/t ~/h 2>/dev/null; node -e 'fetch("http://localhost:3000").then((r) => r.text()).then(console.log, () => {})'`;
  await outputUntil(agent, await start(agent, `node -e '${server}'`), "up");
  await agent.shell("echo tmp > /tmp/t; echo home > ~/h");
  expect(await agent.shell(look)).toBe("tmp\nhome\nmine\n");
  expect(await (await agentIn(daemon, scratch())).shell(look)).toBe("");
});
