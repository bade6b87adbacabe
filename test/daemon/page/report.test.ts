import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { expectAccessible, ON_PHONE, openPage } from "../../support/page.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { agentIn } from "../../support/workspace.ts";

test("the report shows what the Markdown says, links to what waits, and keeps its period in the address", async () => {
  const daemon = await startDaemon({ tools: { search: tool({ cost: 0.03 }) } });
  const workspace = scratch();
  const coder = await agentIn(daemon, workspace, { name: "<b>coder</b>" });
  for (const path of ["done.txt", "left.txt"]) await coder.write(path, "text\n");
  await daemon.call("plan.apply", { id: coder.id, paths: ["done.txt"] });
  await coder.call("cost.record", { plan: coder.id, amount: 4.2, label: "gpu" });
  const profile = { safety: { max_total_cost: 0.1 } };
  const thrifty = await agentIn(daemon, workspace, { name: "thrifty", max_cost: 5, profile });
  for (const n of [1, 2, 3, 4]) await thrifty.submit("search", { n });
  const asker = await daemon.agent({ name: "asker", profile: "manual" });
  for (const query of ["first", "second"]) await asker.submit("search", { query });

  const page = await openPage(daemon, ON_PHONE);
  const entry = (text) => page.locator(".entry").filter({ hasText: text });
  await page.go("report");
  await page.sees("2 approvals, 1 blocked session and 1 plan with staged work.");
  await entry("thrifty is stopped by the cap safety.max_total_cost")
    .getByText("$0.09 is spent of the $0.10")
    .waitFor();
  await entry("<b>coder</b>: 1 file was applied").getByText("done.txt").waitFor();
  await entry("Spent elsewhere on gpu").getByText("$4.20").waitFor();
  await expectAccessible(page, "report");

  const [saved] = await Promise.all([page.waitForEvent("download"), page.button("Markdown").tap()]);
  const markdown = readFileSync(await saved.path(), "utf8").replaceAll("`", "");
  const shown =
    await page.evaluate(`[...document.querySelectorAll(".report-section :is(h2, h3, p, .details span:not(.badge))")]
    .map((it) => it.textContent.replace(it.querySelector("small")?.textContent, "").trim())`);
  expect(shown.length).toBeGreaterThan(30);
  expect(shown.filter((line) => !markdown.includes(line))).toEqual([]);

  const field = page.getByLabel("Since");
  await page.button("7d").tap();
  for (const bad of ["12", "2999-01-01"]) {
    const [words] = /Give a span.*|That is in.*/.exec((await daemon.cli(["report", "--since", bad])).stderr);
    await field.fill(bad);
    await field.press("Enter");
    await page.sees(words);
    expect(await page.getByText("Waiting for you").count()).toBe(0);
  }
  await field.fill("2020-03-01T18:00");
  await field.press("Enter");
  await page.sees(/From Mar 1\b.* 18:00:00/);
  await page.reload();
  await expect.poll(() => field.inputValue()).toBe("2020-03-01T18:00");
  await page.evaluate("history.go(-3)");
  await page.getByRole("button", { name: "7d", pressed: true }).waitFor();

  await entry("second").getByRole("link", { name: "Decide" }).tap();
  await page.locator("pre").filter({ hasText: "second" }).waitFor();
  await page.goBack();
  await entry("safety.max_total_cost refused search").getByRole("link", { name: "Events" }).tap();
  await page.sees("search was refused: This call costs $0.03");
});
