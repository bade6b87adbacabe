import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { mcpAgent, textOf } from "../../support/mcp.ts";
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
