// P6, where an apply meets a cancel, or one crash follows another.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { describeTree, sh, startInWorkspace } from "../support/workspace.ts";

const MANY = "$(seq 0 599)";

async function asSoonAs(holds) {
  while (!holds()) await new Promise(setImmediate);
}

const isPreparing = (folder) => readdirSync(folder).some((name) => name.startsWith(".toolward"));

test("folders get their modes back after a crash in an apply, and another in its recovery", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({});
  onTestFinished(() => sh(workspace, "chmod -R u+w ."));
  sh(
    workspace,
    `mkdir stays goes; for i in ${MANY}; do echo $i > goes/$i; done; chmod 555 stays; chmod 750 goes`,
  );
  const before = describeTree(workspace);
  await agent.shell(
    `rm -r goes; chmod u+w stays; for i in ${MANY}; do touch stays/$i; done; chmod u-w stays`,
  );

  agent.apply().catch(() => {});
  await asSoonAs(() => !existsSync(join(workspace, "goes")));
  process.kill(daemon.pid, "SIGKILL");
  await daemon.exited;
  const recovery = daemon.cli(["serve", "--port", "0"]);
  onTestFinished(() => void recovery.child.kill("SIGKILL"));
  await asSoonAs(() => existsSync(join(workspace, "goes")));
  recovery.child.kill("SIGKILL");
  await recovery;
  await daemon.start();
  expect(describeTree(workspace)).toBe(before);
});

test("a plan that is cancelled during its apply stays cancelled, and changes nothing", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ a: "one\n" });
  const before = describeTree(workspace);
  await agent.shell(`rm a; touch ${MANY}`);

  const applying = agent.apply().catch((error) => error);
  await asSoonAs(() => isPreparing(workspace));
  expect(await daemon.call("plan.cancel", { id: agent.id })).toMatchObject({ state: "cancelled" });
  expect(describeTree(workspace)).toBe(before);
  expect(await applying).toMatchObject({ kind: "conflict", message: expect.stringContaining("cancelled") });
  expect(await daemon.events({ type: "plan.applied" })).toEqual([]);
});
