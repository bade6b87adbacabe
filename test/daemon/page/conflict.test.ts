import { test } from "vitest";
import { openPage } from "../../support/page.ts";
import { sh, startInWorkspace } from "../../support/workspace.ts";

test("a plan's changes show which files conflict with the user's", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ a: "old\n" });
  await agent.write("a", "new\n");
  sh(workspace, "echo mine >> a");
  const page = await openPage(daemon);
  await page.go(`plans/${agent.id}/changes`);
  await page.sees("an apply would be refused");
  await page.getByText("conflict", { exact: true }).waitFor();
});
