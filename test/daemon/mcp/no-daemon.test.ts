import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { mcpAgent, mcpClient, textOf } from "../../support/mcp.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";

test("with the daemon stopped, each request is answered, and a call that was under way is not made twice", async () => {
  const daemon = await startDaemon({ tools: { asks: tool({ requires_approval: true }) } });
  const { call, names } = await mcpAgent(daemon, "2.x", "stdio", {
    workspace: scratch(),
    args: ["--wait", "1"],
  });
  const jobs = async () => (await daemon.call("job.list")).jobs.map(({ tool }) => tool);
  await names();
  // A frozen daemon cannot answer the call before it is killed.
  const { id } = (await call("asks")).structuredContent.toolward;
  process.kill(daemon.pid, "SIGSTOP");
  const underWay = call("asks", { second: true });
  await call("no_such_tool", {}, { timeout: 300 }).catch(() => {});
  process.kill(daemon.pid, "SIGKILL");
  await daemon.exited;
  expect(textOf(await underWay)).toMatch(/stopped answering.*toolward start|nothing was done/);
  expect(textOf(await call("fs_write", { path: "a", content: "" }))).toMatch(
    /nothing was done.*toolward start/,
  );
  await expect(names()).rejects.toThrow("toolward start");

  await daemon.start();
  await until(async () => !(await call("toolward_status")).isError);
  expect((await call("asks")).structuredContent.toolward.id).toBe(id);
  await call("asks", { second: true });
  expect((await jobs()).filter((name) => name !== "no_such_tool")).toEqual(["asks", "asks"]);
});

test("a denial that came too late for its request is kept, so the person is not asked again", async () => {
  const daemon = await startDaemon({ tools: { asks: tool({ requires_approval: true }) } });
  const { call } = await mcpAgent(daemon, "2.x", "stdio", { args: ["--wait", "1"] });
  await call("asks");
  const [{ id }] = (await daemon.call("approval.list")).approvals;
  await daemon.call("approval.decide", { id, decision: "deny" });
  process.kill(daemon.pid, "SIGSTOP");
  const underWay = call("asks");
  await call("no_such_tool", {}, { timeout: 300 }).catch(() => {});
  process.kill(daemon.pid, "SIGKILL");
  await daemon.exited;
  expect(textOf(await underWay)).toMatch(/stopped answering|nothing was done/);

  await daemon.start();
  await until(async () => !(await call("toolward_status")).isError);
  expect(textOf(await call("asks"))).toMatch(/^denied \(approval_denied\)/);
});

test("a call that a crash left unknown says so when it is sent again on a new connection, and then may run again", async () => {
  const code = "export const execute = () => new Promise(() => {});";
  const daemon = await startDaemon({ tools: { pay: tool({ effect: "external", code }) } });
  const session = await daemon.call("session.create", { profile: "full-auto" });
  async function restartAndConnect() {
    await daemon.crashAndRestart();
    return mcpClient(daemon, "2.x", session);
  }
  function startJob({ call }) {
    call("pay").catch(() => {});
    return until(async () => (await daemon.call("job.list", { state: "running" })).jobs[0]);
  }

  await startJob(await mcpClient(daemon, "2.x", session));
  const second = await restartAndConnect();
  expect(second.client.getInstructions()).not.toContain("Earlier calls are pending");
  expect(textOf(await second.call("pay"))).toMatch(/^unknown \(interrupted\)/);

  // Once the agent has chosen to repeat the call, the unknown job no longer answers it.
  await daemon.call("job.cancel", { id: (await startJob(second)).id, wait_ms: 30_000 });
  await startJob(await restartAndConnect());
  const { jobs } = await daemon.call("job.list");
  expect(jobs.map(({ state }) => state)).toEqual(["running", "cancelled", "unknown"]);
});
