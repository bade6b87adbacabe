import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { linkTo, openPage, originOf } from "../../support/page.ts";
import { tool } from "../../support/tools.ts";

const tools = { echo: tool() };

test("the audit view has every event once across a restart, and searches, checks and exports the log", async () => {
  const daemon = await startDaemon({ tools });
  const agent = await daemon.agent();
  const page = await openPage(daemon);
  const shown = async () => (await page.locator(".seq").allTextContents()).map(Number);
  const stored = async (filters) => (await daemon.events(filters)).map(({ seq }) => seq).reverse();
  await page.go("audit");
  await agent.submit("echo");
  await page.sees("echo finished.");

  // These events are recorded while the daemon is on another port, so the page must catch up on them later.
  const { port } = daemon;
  await daemon.crashAndRestart();
  await agent.submit("needle");
  await page.sees("The daemon is offline");
  await daemon.stop();
  await daemon.start(port);
  await agent.submit("echo");
  await expect.poll(shown).toEqual(await stored());
  expect(await page.getByText("The daemon is offline").count()).toBe(0);

  await Promise.all(Array.from({ length: 60 }, () => agent.submit("echo")));
  const all = await stored();
  await expect.poll(shown).toEqual(all.slice(0, 100));
  await page.button("Show older events").click();
  await expect.poll(shown).toEqual(all.slice(0, 200));

  const [saved] = await Promise.all([page.waitForEvent("download"), page.button("Export").click()]);
  expect(readFileSync(await saved.path(), "utf8")).toBe((await daemon.cli(["audit", "export"])).stdout);
  await page.button("Verify chain").click();
  await page.sees(`Intact: ${all.length} events`);

  await page.getByLabel("Search").fill("NEEDLE");
  await expect.poll(shown).toEqual(await stored({ type: "job.denied" }));
  await agent.submit("needle");
  await agent.submit("echo");
  await expect.poll(shown).toEqual(await stored({ type: "job.denied" }));
  await page.getByLabel("Filter by result").selectOption("allowed");
  await page.sees("No event matches.");
});

test("the login is no cookie, outlasts a reload, and ends with a sign-out; its link works once", async () => {
  const daemon = await startDaemon();
  const link = await linkTo(daemon);
  const page = await openPage(daemon, { link });
  expect(page.url()).toBe(`${originOf(daemon)}/`);
  expect(await page.context().cookies()).toEqual([]);
  await page.reload();
  await page.sees("No approvals are waiting");

  const other = await page.context().browser().newPage();
  await other.goto(link);
  await other.getByText("This link has been used").waitFor();
  await other.goto(await linkTo(daemon));
  await other.getByRole("button", { name: "Sign out" }).click();
  await other.getByText("Log in to Toolward").waitFor();

  await page.go("overview");
  await page.getByRole("heading", { name: "Overview", level: 1 }).waitFor();
  await daemon.cli(["ui", "--sign-out"]);
  await page.sees("This browser's login has ended.");
});
