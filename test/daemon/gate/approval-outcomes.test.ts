import { expect, test } from "vitest";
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
  const payer = await daemon.agent({ profile: { thresholds: { external_call: 1 } }, max_cost: 1 });
  const jobs = [await payer.submit("pay", { n: 1 }), await payer.submit("pay", { n: 2 })];

  const { code, stdout } = await daemon.cli(["approve", "--all"]);
  expect(stdout.trimEnd().split("\n")).toEqual([
    expect.stringMatching(/plan.apply +failed, and still waits\. .*\ba\b/),
    expect.stringMatching(/plan.apply +approved$/),
    expect.stringMatching(/pay +approved$/),
    expect.stringMatching(/pay +approved, but not run\. .*\$1/),
  ]);
  expect(code).toBe(1);
  expect([sh(workspace, "cat a"), sh(other, "cat a")]).toEqual(["mine\n", "new\n"]);
  expect((await Promise.all(jobs.map(payer.ended))).map(({ state }) => state)).toEqual([
    "succeeded",
    "denied",
  ]);

  const [{ id }] = (await daemon.call("approval.list")).approvals;
  const decision = daemon.call("approval.decide", { id, decision: "approve" });
  await expect(decision).rejects.toMatchObject({ kind: "conflict" });
});
