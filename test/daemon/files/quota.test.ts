// P5: one plan cannot fill the disk for the others, and a failed job leaves no files behind.
import { describe, expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { smallDisk } from "../../support/disks.ts";
import { mcpAgent, scriptedServer, textOf } from "../../support/mcp.ts";
import { outputUntil, start } from "../../support/processes.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { markedSleep, scratch } from "../../support/system.ts";
import { agentIn, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const mbOf = (daemon, agent) =>
  Number.parseInt(sh(daemon.home, `du -sm stages/${agent.id} 2>/dev/null; true`), 10);
const failedWith = (text) => ({ state: "failed", error: { message: expect.stringContaining(text) } });

describe.each(["overlay", "copy"])("on a %s stage", (stage) => {
  test("a command that fills the disk is ended alone, and leaves nothing", async () => {
    const daemon = await startDaemon({ ...(await smallDisk()), config: { stage } });
    const [hog, other] = [await agentIn(daemon, scratch()), await agentIn(daemon, scratch())];
    const { sleep, count } = markedSleep();
    const waiting = await other.submit("shell.exec", { command: `echo kept > a; ${sleep}` }, { wait_ms: 0 });
    await until(count);

    const filling = await hog.submit("shell.exec", { command: "yes > big.log; sleep 60" });
    expect(filling).toMatchObject(failedWith("the disk is nearly full, and the plan would hold"));
    expect(mbOf(daemon, hog)).toBeLessThanOrEqual(1);
    sh("/", `pkill -xf '${sleep}'`);
    expect(await other.ended(waiting)).not.toHaveProperty("error");
    expect(await other.read("a")).toBe("kept\n");
  });

  test("a command, and an MCP server, is ended at its plan's quota", async () => {
    const config = { stage, max_stage_mb: 20, mcp_servers: { s: scriptedServer() } };
    const { daemon, agent, workspace } = await startInWorkspace({}, { config });
    const command = "head -c 30M /dev/zero > big.log; sleep 60";
    for (const tool of ["shell.exec", "s.sh"]) {
      expect(await agent.submit(tool, { command })).toMatchObject(failedWith("a plan may stage 20 MB"));
      await expect.poll(() => mbOf(daemon, agent)).toBe(1);
    }
    await (await agentIn(daemon, workspace)).run("s.sh", { command: "true" });
  });
});

test("a background process that passes the quota is ended alone, and what it wrote is dropped", async () => {
  const { daemon, agent } = await startInWorkspace({}, { config: { max_stage_mb: 20 } });
  const quiet = await start(agent, "cat");
  const hog = await start(agent, "head -c 30M /dev/zero > big.log; sleep 600");
  const { ended_because } = await agent.run("shell.read", { process: hog, wait_ms: 30_000 });
  expect(ended_because).toContain("a plan may stage 20 MB");
  expect(await agent.run("shell.read", { process: quiet })).toMatchObject({ running: true });
  expect(await agent.changes()).toEqual([]);
  await expect.poll(() => mbOf(daemon, agent)).toBe(1);
});

test("a command that passes the quota does not take with it a server that wrote much earlier", async () => {
  const { agent } = await startInWorkspace({}, { config: { max_stage_mb: 20 } });
  const rewriting = "for n in $(seq 60); do head -c 1M /dev/zero > /tmp/cache; sync /tmp/cache; done";
  const process = await start(agent, `${rewriting}; echo up; cat`);
  await outputUntil(agent, process, "up");
  const job = await agent.submit("shell.exec", { command: "head -c 30M /dev/zero > big.log; sleep 60" });
  expect(job).toMatchObject(failedWith("a plan may stage 20 MB"));
  expect(await agent.run("shell.read", { process })).toMatchObject({ running: true });
});

test("/tmp counts towards the quota, and its large files are removed when it is passed", async () => {
  const { agent } = await startInWorkspace({}, { config: { max_stage_mb: 20 } });
  const { large_temporary_bytes: large } = LIMITS;
  await agent.shell(`head -c ${large} /dev/zero > /tmp/at; head -c ${large + 1} /dev/zero > /tmp/past`);
  const filling = await agent.submit("shell.exec", { command: "head -c 30M /dev/zero > /tmp/big; sleep 60" });
  expect(filling).toMatchObject(failedWith("large files in /tmp and HOME"));
  await expect.poll(() => agent.shell("cd /tmp; ls at past big 2>/dev/null; true")).toBe("at\n");
});

test("the quota counts every version that a plan keeps, also after a restart, and no other plan's", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({}, { config: { max_stage_mb: 5 } });
  const write = (by, letter) => by.submit("fs.write", { path: "a", content: letter.repeat(2 ** 21) });
  for (const letter of "ab") expect(await write(agent, letter)).toMatchObject({ state: "succeeded" });
  await daemon.crashAndRestart();
  expect(await write(agent, "c")).toMatchObject(failedWith("a plan may stage 5 MB"));
  expect(await write(await agentIn(daemon, workspace), "c")).toMatchObject({ state: "succeeded" });
});

test("one plan's many small jobs leave room on the disk for another's", async () => {
  const daemon = await startDaemon(await smallDisk());
  const [hog, other] = [await agentIn(daemon, scratch()), await agentIn(daemon, scratch())];
  const write = () => hog.submit("shell.exec", { command: "head -c 1M /dev/urandom > a" });
  let job = await write();
  while (job.state === "succeeded") job = await write();
  expect(job).toMatchObject(failedWith("the disk is nearly full, and the plan would hold"));
  await other.shell("head -c 3M /dev/urandom > a");
});

test("a command that fills the disk with a file that has no name is ended too", async () => {
  const daemon = await startDaemon(await smallDisk());
  const hog = await agentIn(daemon, scratch());
  const command = "exec 3> big; rm big; head -c 200M /dev/zero >&3; sleep 20";
  expect(await hog.submit("shell.exec", { command })).toMatchObject(failedWith("the disk is nearly full"));
  await hog.write("a", "there is room again");
});

test.each(["overlay", "copy"])(
  "what a job wrote on a %s stage is gone from the disk once it has failed, been cut off or written over it",
  async (stage) => {
    const code = `export async function execute({ end }, ctx) {
    await ctx.exec("head -c 8M /dev/urandom > big");
    await ctx.fs.remove("big");
    ctx.log("ran");
    if (end === "fail") throw new Error("told to fail");
    if (end === "never") await ctx.exec("sleep 60");
  }`;
    const tools = { big: { code, effect: "write", grants: { workspace: "write", exec: true } } };
    const { daemon, agent } = await startInWorkspace({}, { tools, config: { stage } });
    await agent.write("kept", "yes");
    const slow = { command: "head -c 8M /dev/urandom > big; sleep 60", timeout_ms: 1000 };
    expect(await agent.submit("shell.exec", slow)).toMatchObject({ error: { code: "timeout" } });
    await expect.poll(() => mbOf(daemon, agent)).toBe(1);
    for (const end of ["fail", "succeed"]) {
      await agent.submit("big", { end });
      expect(mbOf(daemon, agent)).toBe(1);
    }
    const job = await agent.submit("big", { end: "never" }, { wait_ms: 0 });
    await until(async () => (await daemon.events({ job: job.id, type: "job.log" })).length > 0);
    expect(mbOf(daemon, agent)).toBeGreaterThan(8);
    await daemon.crashAndRestart();
    expect([mbOf(daemon, agent), await agent.read("kept")]).toEqual([1, "yes"]);
  },
);

test("an MCP agent at the quota is told how to get room back, and can", async () => {
  const daemon = await startDaemon({ config: { max_stage_mb: 5 } });
  const { call } = await mcpAgent(daemon, "2.x", "http", { workspace: scratch() });
  const write = (path) => call("shell_exec", { command: `head -c 3M /dev/urandom > ${path}` });
  await write("a");
  expect(textOf(await write("b"))).toMatch(/a plan may stage 5 MB.*apply or discard/);
  const [checkpoint] = /chk_\w+/.exec(textOf(await call("toolward_discard")));
  await call("toolward_rollback", { checkpoint });
  expect(textOf(await call("toolward_apply"))).toMatch(/Nothing is staged.*toolward_discard/);

  const { id } = (await call("toolward_status")).structuredContent.plan;
  await daemon.call("plan.pause", { id });
  expect(textOf(await call("toolward_discard"))).toMatch(/paused/);
  await daemon.call("plan.resume", { id });
  expect(textOf(await call("toolward_discard"))).toMatch(/new plan/);
  expect((await write("c")).structuredContent).toMatchObject({ exit_code: 0 });
});
