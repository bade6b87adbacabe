import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { mcpAgent, textOf } from "../../support/mcp.ts";
import { scratch } from "../../support/system.ts";

test("with the daemon stopped, a call is answered and does nothing, and calls work again once it is back", async () => {
  const daemon = await startDaemon();
  const { call } = await mcpAgent(daemon, "2.x", "stdio", { workspace: scratch(), args: ["--wait", "1"] });
  process.kill(daemon.pid, "SIGKILL");
  await daemon.exited;
  expect(textOf(await call("fs_write", { path: "a", content: "" }))).toContain("toolward start");
  await daemon.start();
  await expect.poll(async () => (await call("toolward_status")).isError).toBeFalsy();
  expect((await daemon.call("job.list")).jobs).toEqual([]);
});
