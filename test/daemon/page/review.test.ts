import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { expectAccessible, ON_PHONE, openPage } from "../../support/page.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { GIT, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const linesOf = (count, line) => Array.from({ length: count }, (_, n) => `${line(n)}\n`).join("");
const changeOf = (page, path) => page.locator(".change", { has: page.getByText(path, { exact: true }) });
const textsIn = (change, selector) => () => change.locator(selector).allTextContents();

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
    await page.sees("The mode changes from 644 to 755.");
    expect(await page.getByText("deleted", { exact: true }).count()).toBe(0);
    expect(await page.getByText("node_modules/small").count()).toBe(0);
    await page.button(/^node_modules\/ 61 files, 42.9 KiB/).click();
    await page.button(/^node_modules\/small\/ 1 file/).click();
    await page.button(/^node_modules\/small\/main/).click();
    await page.sees("inside");
    expect(await page.getByText("The plan has changed").count()).toBe(0);
  }

  await page.go("report");
  for (const text of ["old name to the-new", "61 files, 42.9 KiB", "<b>Rename it</b>"]) await page.sees(text);
  await daemon.call("plan.discard", { id: agent.id });
});

test("one edit can be read in code, in a lock file, in a CRLF file and past the limit of a patch", async () => {
  const { daemon, agent } = await startInWorkspace({
    "code.js": linesOf(30, (n) => `const name${n} = "<i>old</i>";`),
    "dos.txt": "one\r\ntwo\r\n",
    "ends.txt": "one\r\ntwo\r\n",
    "lock.json": linesOf(40_000, (n) => `"package-${n}": "1.0.0-with-a-long-name",`),
  });
  await agent.shell(`sed -i '20s/old/new\u202e/' code.js; sed -i s/two/2/ dos.txt; sed -i '2s/\\r//' ends.txt
    sed -i '30001s/1.0.0/2.0.0/' lock.json; yes 'a line of a new file' | head -110000 > new.log
    truncate -s ${LIMITS.patch_file_bytes + 1} vast`);
  const page = await openPage(daemon);
  await page.go(`plans/${agent.id}/changes`);
  await page.sees("the lines of 2 files are not counted");

  const code = changeOf(page, "code.js");
  await expect.poll(textsIn(code, ".changed"), { timeout: 20_000 }).toEqual(["old", "new\\u202e"]);
  expect(await textsIn(code, ".added .hljs-keyword")()).toEqual(["const"]);
  expect(await textsIn(code, ".removed code")()).toEqual(['const name19 = "<i>old</i>";']);
  await code.getByTitle("Show more unchanged lines").click();
  await code.getByText("name0").waitFor();

  await page.button(/^dos.txt \+1 −1 CRLF/).waitFor();
  expect(await textsIn(changeOf(page, "dos.txt"), ".line code")()).toEqual(["one", "two", "2"]);
  expect(await textsIn(changeOf(page, "ends.txt"), ".ending")()).toEqual(["CRLF", "LF"]);
  await page.button(/^lock.json \+1 −1/).waitFor();
  await page.sees('"package-30000": "2.0.0');
  await expectAccessible(page, "review");

  await page.button(/^Apply$/).click();
  await page.sees(/shown only if you loaded them:new\.logvast/);
  await page.button("Cancel").click();
  await page.button(/^vast Press to load/).click();
  await page.sees("more than 8 MiB is too large to compare");
  await page.button(/^new.log Press to load/).click();
  await page.button(/^new.log \+110,000 −0/).waitFor();
  await page.button("Show more of the other 109,600 lines").waitFor();
  expect(await page.getByText("+0 −0").count()).toBe(0);
});

test("a list that is cut says so, also before an apply, and its later files can be reached", async () => {
  const { daemon, agent } = await startInWorkspace({});
  await agent.shell(`mkdir many; cd many; seq -w ${LIMITS.page_rows + 5} | xargs touch`);
  const page = await openPage(daemon);
  // The patch of so many files takes long on a loaded machine.
  page.setDefaultTimeout(90_000);
  await page.go(`plans/${agent.id}/changes`);
  for (const text of ["10,005 files changed", "the list leaves out 5 more changed paths"])
    await page.sees(text);
  await page.getByText("Go on to the other 9,750").click();
  await page.sees("many/00251");
  await page.getByLabel("Filter the files").fill("09999");
  await page.sees("1 of 10,000 paths");
  await page.button(/^Apply$/).click();
  await page.sees("The review could not list 5 more changed paths. They are applied too.");
  await daemon.call("plan.discard", { id: agent.id });
});

test("on a phone, ticks apply a part of what was read, each apply can be undone, and the counts agree", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ top: "old\n" });
  await agent.shell("mkdir -p src/lib empty; echo new | tee top src/a src/b src/lib/c");
  const page = await openPage(daemon, ON_PHONE);
  const dialog = page.getByRole("dialog");
  const tick = (path) =>
    page.getByRole("list", { name: "Changed files" }).getByLabel(`Choose ${path}`, { exact: true });
  await page.go(`plans/${agent.id}/changes`);
  for (const text of ["Changes (4)", "4 files changed", "and 1 folder"]) await page.sees(text);

  await page.button(/^Files$/).tap();
  await tick("src/").tap();
  await tick("src/b").tap();
  expect(new URLSearchParams(page.url().split("?")[1]).getAll("tick")).toEqual(["src/a", "src/lib"]);
  await expectAccessible(page, "ticks");
  await page.reload();
  await page.button("Apply 2 files").waitFor();

  await agent.write("src/a", "slipped in\n");
  await page.sees("The plan has changed since you opened this");
  expect(await page.button("Apply 2 files").isDisabled()).toBe(true);
  expect(await page.getByText("slipped in").count()).toBe(0);
  await page.button("Show the new changes").tap();
  await page.sees(/have lost any tick:src\/a$/);
  await page.button(/^src\/a .* updated/).waitFor();
  await page.button("Apply 1 file").waitFor();
  await page.button(/^Files$/).tap();
  await page.getByLabel("Filter the files").fill("src/a");
  await tick("src/").tap();

  const applyTicked = async () => {
    await page.button("Apply 2 files").tap();
    await dialog.getByRole("button", { name: "Apply" }).tap();
    await page.sees(
      "Applied: 2 files changed in the workspace. The plan stays open, with 2 files still staged.",
    );
  };
  const undoLast = async (outcome) => {
    await page.button("Undo the last apply").tap();
    await dialog.getByText("It changes 2 files back").waitFor();
    await dialog.getByRole("button", { name: "Undo" }).tap();
    await page.sees(outcome);
  };
  await applyTicked();
  expect(sh(workspace, "find . -type f | sort; cat top")).toBe("./src/a\n./src/lib/c\n./top\nold\n");
  await undoLast("Undone: 2 files changed back. Those changes are staged again.");
  await page.sees("4 files changed");
  expect(sh(workspace, "ls")).toBe("top\n");

  await page.button(/^Apply$/).tap();
  await dialog.getByText("Apply changes to 4 files?").waitFor();
  await expectAccessible(page, "apply");
  await dialog.getByRole("button", { name: "Apply" }).tap();
  await page.sees("Applied: 4 files changed in the workspace.");
  await page.confirm("Undo");
  await page.sees("Undone: 4 files changed back.");
  await page.sees("applied and then undone. The last undo changed 4 files back.");
  expect(await page.getByText("No files are changed").count()).toBe(0);
});
