import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { expectAccessible, openPage } from "../../support/page.ts";
import { tool } from "../../support/tools.ts";

test("the audit view finds just what is named, live as after a reload, and Back restores its filters", async () => {
  const daemon = await startDaemon({ tools: { echo: tool(), "echo.loud": tool() } });
  const other = await daemon.agent({ name: "ada's helper" });
  await other.submit("echo.loud");
  await other.submit("<img src=x>");
  const page = await openPage(daemon);
  const search = page.getByLabel("Search");
  async function expectShown(isWanted) {
    const wanted = (await daemon.events()).filter(isWanted).map(({ seq }) => seq);
    expect(wanted).not.toEqual([]);
    await expect
      .poll(async () => (await page.locator(".seq").allTextContents()).map(Number))
      .toEqual(wanted.reverse());
  }

  // It is only a word until a session has that name.
  await page.go("audit");
  await search.fill("ada");
  await page.sees("Searching for the text “ada”");
  await expectShown(({ type }) => type === "session.created");
  const ada = await daemon.agent({ name: "Ada" });
  for (const agent of [ada, other]) await agent.submit("echo");
  const isAdas = ({ session }) => session === ada.session.id;
  await page.sees("Searching for the session “ada”");
  await expectShown(isAdas);
  await page.reload();
  await expectShown(isAdas);

  await page.getByLabel("Hide routine").check();
  await page.getByLabel("Filter by type").selectOption("job.");
  await expectShown((event) => isAdas(event) && event.type === "job.succeeded");
  await page.getByRole("link", { name: "Report" }).click();
  await page.goBack();
  await expectShown((event) => isAdas(event) && event.type === "job.succeeded");
  expect([await search.inputValue(), await page.getByLabel("Hide routine").isChecked()]).toEqual([
    "ada",
    true,
  ]);
  await page.evaluate("history.go(-2)");
  await expectShown(isAdas);

  await search.fill("echo");
  await expectShown(({ context }) => context.tool === "echo");
  const [{ seq }] = await daemon.events({ type: "job.denied" });
  await search.fill(`${seq}`);
  await expectShown((event) => event.seq === seq);
  await page.button(/<img src=x> was refused: /).click();
  await page.reload();
  await page.sees('"type": "job.denied"');
  await expectAccessible(page, "audit");
  await page.getByRole("link", { name: /^Why/ }).click();
  await page.sees("There is no tool");
  expect(page.url()).toContain("#/policy/explain");
});
