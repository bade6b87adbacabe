import { expect, test } from "vitest";
import { expectAccessible, openPage } from "../../support/page.ts";
import { GIT, sh, startInWorkspace } from "../../support/workspace.ts";

test("the user's own changes are marked, a merge shows its overlaps, and a branch takes the plan", async () => {
  const five = "1\n2\n3\n4\n5\n";
  const { daemon, agent, workspace } = await startInWorkspace({ apart: five, overlap: five, unread: five });
  sh(workspace, `${GIT} init -q . && git add . && ${GIT} commit -qm first && echo mine >> unread`);
  await agent.shell("sed -i s/1/one/ apart overlap; echo theirs > unread");
  const page = await openPage(daemon);
  await page.go(`plans/${agent.id}/changes`);
  await page.button(/^unread .* changed by you/).waitFor();

  sh(workspace, "sed -i s/5/five/ apart; sed -i s/1/uno/ overlap");
  await page.evaluate("dispatchEvent(new Event('focus'))");
  await page.sees("an apply would be refused");
  await page.button(/^apart .* conflict/).waitFor();
  expect(await page.button(/^Apply$/).isDisabled()).toBe(true);
  await page.confirm("Merge");
  await page.sees(/your changes to 2 files.* conflict markers in: overlap\./);
  await page.button(/^overlap .* unresolved/).waitFor();
  expect(await page.locator(".line.marker code").allTextContents()).toEqual([
    "<<<<<<< plan: overlap",
    "=======",
    ">>>>>>> workspace: overlap",
  ]);
  await expectAccessible(page, "merged");

  await agent.read("overlap");
  await agent.write("overlap", "both\n");
  await page.button("Show the new changes").click();
  await page.button("Apply to a branch").click();
  const dialog = page.getByRole("dialog");
  for (const name of ["two words", "main", "agent/work"]) {
    await dialog.getByLabel("Name of the branch").fill(name);
    await dialog.getByRole("button", { name: "Apply to a branch" }).click();
    if (name === "agent/work") break;
    const refusal = await daemon.call("plan.apply", { id: agent.id, branch: name }).catch((error) => error);
    await dialog.getByText(refusal.message).waitFor();
  }
  await page.sees("No file in the workspace has changed. Branches made: agent/work.");
  await page.sees("Your working files stayed as they were.");
  expect(sh(workspace, "git show agent/work:overlap; head -1 overlap")).toBe("both\nuno\n");

  await page.button("Undo").click();
  await dialog.getByText("It deletes the branch agent/work and its 1 commit").waitFor();
  await dialog.getByRole("button", { name: "Undo" }).click();
  await page.sees("Undone. Branches removed: agent/work.");
});
