import { expect, test } from "vitest";
import { openPage, seriousFaults } from "../../support/page.ts";
import { GIT, sh, startInWorkspace } from "../../support/workspace.ts";

test("the page shows commits, renames and folds, and a press opens a fold and those in it, down to a file that did not fit", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({
    ".gitignore": "node_modules\n",
    "old name": "one\ntwo\nthree\n",
    script: "x\n",
  });
  sh(workspace, `${GIT} init -q . && git add . && ${GIT} commit -qm first`);
  await agent.shell(`git checkout -qb topic; mv 'old name' the-new; echo four >> the-new; chmod +x script
    mkdir -p node_modules/{big,small}; touch node_modules/big/{1..60}; { echo inside; seq 9000; } > node_modules/small/main
    git add .; git commit -qm '<b>Rename it</b>'`);
  await agent.call("plan.apply", { id: agent.id });
  const page = await openPage(daemon);

  for (const path of ["inbox", `plans/${agent.id}/changes`]) {
    await page.go(path);
    if (path !== "inbox") await page.getByRole("link", { name: /^Changes/ }).waitFor();
    await page.sees("<b>Rename it</b>");
    await page.button(/^old name → the-new \+1 −0 renamed/).waitFor();
    await page.button(/^script/).waitFor();
    expect(await page.getByText("deleted", { exact: true }).count()).toBe(0);
    expect(await page.getByText("node_modules/small").count()).toBe(0);
    await page.button(/^node_modules\/ 61 files, 42.9 KiB/).click();
    await page.button(/^node_modules\/small\/ 1 file/).click();
    await page.button(/^node_modules\/small\/main/).click();
    await page.sees("inside");
  }
  expect(await seriousFaults(page)).toEqual([]);

  await page.go("report");
  for (const text of ["old name to the-new", "61 files, 42.9 KiB", "<b>Rename it</b>"]) await page.sees(text);
});
