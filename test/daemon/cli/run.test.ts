// What `toolward run` says while its call waits for a person.
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { tool } from "../../support/tools.ts";

test("run says that the daemon is paused, and names each approval that its call comes to need", async () => {
  const ask = (description) => tool({ requires_approval: true, description });
  const daemon = await startDaemon({ tools: { echo: tool(), ask: ask("first") } });
  await daemon.call("daemon.pause");
  expect(await daemon.cli(["run", "echo", "--no-wait"])).toMatchObject({
    code: 5,
    stderr: expect.stringContaining("toolward resume"),
  });
  await daemon.call("daemon.resume");

  const running = daemon.cli(["run", "ask", "--input", '{"n": 1}']);
  let said = "";
  running.child.stderr.on("data", (chunk) => {
    said += chunk;
  });
  const named = (count) => until(() => said.match(/apr_\w+(?=\n)/g)?.[count - 1]);
  const first = await named(1);
  daemon.writeTool("ask", ask("second"));
  await until(async () => (await daemon.events({ type: "tool.loaded" })).length > 0);
  await daemon.call("approval.decide", { id: first, decision: "approve" });
  await daemon.call("approval.decide", { id: await named(2), decision: "approve" });
  expect(await running).toMatchObject({ code: 0, json: { n: 1 } });
});

test("run names the approval that a script's inner call waits for", async () => {
  const daemon = await startDaemon({ tools: { ask: tool({ requires_approval: true }) } });
  const input = JSON.stringify({ code: 'await tools.call("ask")' });
  const { code, stderr } = await daemon.cli(["run", "code.run", "--input", input, "--no-wait"]);
  const [approval] = (await daemon.call("approval.list")).approvals;
  expect(approval.tool).toBe("ask");
  expect({ code, stderr }).toEqual({ code: 5, stderr: expect.stringContaining(`approve ${approval.id}`) });
});
