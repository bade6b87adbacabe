import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { agentInRepository } from "../../support/git.ts";
import { scratch } from "../../support/system.ts";
import { sh, startInWorkspace } from "../../support/workspace.ts";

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

test("a plan that ends while its commits are being read leaves no stage behind", async () => {
  const bin = scratch();
  const waitingGit = `#!/bin/sh
    while [ -e ${bin}/hold ]; do : > ${bin}/waiting; sleep 0.05; done
    exec ${sh(bin, "command -v git").trim()} "$@"`;
  writeFileSync(`${bin}/git`, waitingGit, { mode: 0o755 });
  const { daemon, agent } = await agentInRepository({ env: { PATH: `${bin}:${process.env.PATH}` } });
  await agent.shell("echo more >> a; git commit -qam More");
  writeFileSync(`${bin}/hold`, "");
  const reading = agent.diff();
  await until(() => existsSync(`${bin}/waiting`));
  await agent.call("plan.discard", { id: agent.id });
  rmSync(`${bin}/hold`);
  await reading;
  await expect.poll(() => readdirSync(`${daemon.home}/stages`)).toEqual([]);
});
