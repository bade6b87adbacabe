import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { startWrapping } from "./wrapping.ts";

test("work that is dropped is never called no changes, and a merge does not cost the work after it", async () => {
  const files = { both: "1\n2\n3\n4\n5\n" };
  const { daemon, workspace, running, wrap, changes } = await startWrapping(files);
  const tooLarge = await wrap(["--", "sh", "-c", "echo > work; truncate -s 200G big"]);
  expect(tooLarge).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("could not be staged, and was dropped"),
  });
  expect(tooLarge.stderr).not.toContain("No changes");

  const discarded = await running("echo > work; echo ready; sleep 600");
  await daemon.call("plan.discard", { id: discarded.plan });
  expect((await discarded.ended).stderr).toContain("is discarded, and whatever it had changed was dropped.");

  const run = await running("echo 6 >> both; echo ready; read; echo > later; echo written; sleep 600");
  const { plan: id } = run;
  await changes(id);
  writeFileSync(join(workspace, "both"), `0\n${files.both}`);
  await daemon.call("plan.merge", { id });
  await expect
    .poll(async () => (await daemon.call("plan.checkpoints", { id })).checkpoints.at(-1).tool)
    .not.toBe("plan.merge");
  run.child.stdin.write("\n");
  await until(() => run.printed.stdout.includes("written"));
  await daemon.crashAndRestart();
  expect(await changes(id)).toEqual(["modified both", "added later"]);
});
