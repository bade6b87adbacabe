// P6, where an apply meets a cancel, or one crash follows another. On a loaded machine the apply may win the race.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { DESCRIBE, describeTree, sh, startInWorkspace } from "../support/workspace.ts";

const MANY = "$(seq 1 200)";

async function asSoonAs(holds) {
  while (!holds()) await sleep(1);
}

test("folders get their modes back after a crash in an apply, and another in its recovery", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({});
  onTestFinished(() => sh(workspace, "chmod -R u+w ."));
  sh(workspace, `mkdir -m 555 stays; mkdir -m 750 goes; cd goes; touch ${MANY}`);
  const before = describeTree(workspace);
  await agent.shell(`rm -r goes; cd stays; chmod u+w .; touch ${MANY}; chmod u-w .`);
  const after = await agent.shell(DESCRIBE);

  agent.apply().catch(() => {});
  await asSoonAs(() => !existsSync(join(workspace, "goes")));
  process.kill(daemon.pid, "SIGKILL");
  await daemon.exited;
  const recovery = daemon.cli(["serve", "--port", "0"]);
  onTestFinished(() => void recovery.child.kill("SIGKILL"));
  await asSoonAs(() => existsSync(join(workspace, "goes")) || recovery.child.stdout.bytesRead > 0);
  recovery.child.kill("SIGKILL");
  await recovery;

  await daemon.start();
  const { state } = await daemon.call("plan.get", { id: agent.id });
  expect(describeTree(workspace)).toBe(state === "applied" ? after : before);
});

test("a plan that is cancelled during its apply ends once, and its files are as that end says", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ a: "one\n" });
  const before = describeTree(workspace);
  const after = await agent.shell(`rm a; touch ${MANY}; ${DESCRIBE}`);

  const applying = agent.apply().catch((error) => error);
  await asSoonAs(() => readdirSync(workspace).length > 1);
  const { state } = await daemon.call("plan.cancel", { id: agent.id });
  expect(describeTree(workspace)).toBe(state === "applied" ? after : before);
  expect(await applying).toMatchObject(state === "applied" ? { state } : { kind: "conflict" });
  const types = (await daemon.events({ plan: agent.id })).map(({ type }) => type);
  expect(types.filter((type) => /^plan\.(applied|cancelled)$/.test(type))).toEqual([`plan.${state}`]);
});
