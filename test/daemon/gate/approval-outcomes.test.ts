import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { agentIn, sh, startInWorkspace } from "../../support/workspace.ts";

test("`approve` tells what came of each approval, and an apply that conflicts stops no later one", async () => {
  const tools = { pay: tool({ effect: "external", cost: 1 }) };
  const { daemon, agent: conflicting, workspace } = await startInWorkspace({ a: "old\n" }, { tools });
  const other = scratch({ a: "old\n" });
  const clean = await agentIn(daemon, other);
  for (const agent of [conflicting, clean]) {
    await agent.write("a", "new\n");
    await agent.call("plan.apply", { id: agent.id });
  }
  sh(workspace, "echo mine > a");
  const payer = await daemon.agent({
    profile: { thresholds: { external_call: 1 } },
    max_cost: 1,
    name: "payer",
  });
  const jobs = [await payer.submit("pay", { n: 1 }), await payer.submit("pay", { n: 2 })];

  expect((await daemon.cli(["approvals"])).stdout).toMatch(/ pay .*\n +from: payer\n/);
  const { code, stdout, stderr } = await daemon.cli(["approve", "--all"]);
  expect(stdout.trimEnd().split("\n")).toEqual([
    expect.stringMatching(/plan.apply +failed, and still waits\. .*\ba\b/),
    expect.stringMatching(/plan.apply +approved$/),
    expect.stringMatching(/pay +approved$/),
    expect.stringMatching(/pay +approved, but not run\. .*\$1/),
  ]);
  expect(code).toBe(1);
  expect(stderr).toContain("Files changed in the workspace: 1.");
  expect([sh(workspace, "cat a"), sh(other, "cat a")]).toEqual(["mine\n", "new\n"]);
  expect((await Promise.all(jobs.map(payer.ended))).map(({ state }) => state)).toEqual([
    "succeeded",
    "denied",
  ]);

  const [{ id }] = (await daemon.call("approval.list")).approvals;
  const decision = daemon.call("approval.decide", { id, decision: "approve" });
  await expect(decision).rejects.toMatchObject({ kind: "conflict" });
  // A caller that does not ask to keep going may not read `outcome`, so it must get an error.
  const batch = daemon.call("approval.decide_many", { ids: [id], decision: "approve" });
  await expect(batch).rejects.toMatchObject({ kind: "conflict" });
});

test("`approve` says that a call of a paused session has yet to run", async () => {
  const daemon = await startDaemon({ tools: { send: tool({ effect: "external" }) } });
  const agent = await daemon.agent({ profile: { thresholds: { external_call: 1 } } });
  const job = await agent.submit("send");
  await daemon.call("session.pause", { id: agent.session.id });
  expect((await daemon.cli(["approve", job.approval])).stderr).toContain("will run when the pause ends");
  expect((await agent.call("job.get", { id: job.id })).state).toBe("queued");
});
