import { expect, test } from "vitest";
import { startInWorkspace } from "../../support/workspace.ts";

test("a plan may end while its changes are being read", async () => {
  const { daemon, agent } = await startInWorkspace({});
  const { id } = agent;
  await agent.shell("for n in $(seq 300); do seq $n > file-$n; done");
  const reads = [
    ["plan.diff", { id }],
    ["plan.diff", { id, fold: true }],
    ["plan.patch", { id }],
    ["activity.report", { since: new Date(0).toISOString() }],
  ];
  const reading = Promise.allSettled(reads.map(([method, params]) => daemon.call(method, params)));
  await agent.call("plan.discard", { id });
  expect((await reading).map(({ reason }) => reason?.message)).toEqual(reads.map(() => undefined));
  expect(daemon.output).not.toContain("a request failed");
});
